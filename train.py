"""The same as `qa train`."""

from qa.cli.main import main

if __name__ == "__main__":
    main("train")
