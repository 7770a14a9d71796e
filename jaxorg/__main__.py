"""`python -m jaxorg` is the `jaxorg` command."""

import sys

from jaxorg.cli import main

if __name__ == "__main__":
    sys.exit(main())
