"""qa report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.errors import QAError


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "runs", type=Path, nargs="+", metavar="RUN", help="Run folders, or results/ ones."
    )
    parser.add_argument("--out", type=Path, required=True, help="Gets report.html and its PNGs.")


def run(flags: Namespace) -> None:
    from qa.runs.folders import MANIFEST, Run, short_names

    runs = {name: Run(folder) for name, folder in short_names(flags.runs).items()}
    for one in runs.values():
        if not one.metrics.exists() and not (one.folder / MANIFEST).exists():
            raise QAError(f"{one.folder} is not a run folder: it has no {one.metrics.name}")
    from qa.report.page import write_report

    print(write_report(runs, flags.out))
