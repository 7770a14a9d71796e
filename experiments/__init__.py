"""One figure and its claims in each module. `python -m experiments` lists them."""
