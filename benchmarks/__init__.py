"""Timings beside peers. Each module without an underscore gives `rows()`."""
