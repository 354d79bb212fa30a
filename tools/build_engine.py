"""`python tools/build_engine.py` is `thermwatch build-engine`."""

import sys

if __name__ == "__main__":
    try:
        from thermwatch.tools.cli import main
    except ModuleNotFoundError as error:
        sys.exit(f"This Python has no {error.name}. Activate thermwatch's environment, or pip install the checkout.")
    sys.exit(main(["build-engine", *sys.argv[1:]]))
