"""The same as `qa preprocess`."""

from qa.cli.main import main

if __name__ == "__main__":
    main("preprocess")
