"""The same as `qa evaluate`."""

from qa.cli.main import main

if __name__ == "__main__":
    main("evaluate")
