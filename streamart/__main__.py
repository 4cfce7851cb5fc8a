"""The `streamart` process."""

import sys

from streamart.cli.main import main


def console() -> int:
    # If SciPy is installed, numba imports its linear algebra, which no kernel uses, at every start.
    sys.modules["scipy"] = None  # type: ignore[assignment]
    return main()


if __name__ == "__main__":
    sys.exit(console())
