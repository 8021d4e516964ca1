"""qa table"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.report.table import markdown_table


def add_flags(parser: ArgumentParser) -> None:
    meaning = "Run folders, which are scored on dev if they haven't been, or folders of results/."
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN", help=meaning)


def run(flags: Namespace) -> None:
    from qa.report.scores import scores_of
    from qa.runs.folders import short_names

    print(markdown_table({name: scores_of(path) for name, path in short_names(flags.runs).items()}))
