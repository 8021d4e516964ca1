"""qa export"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ckpt", metavar="RUN", help="A run folder or a checkpoint. Default: the bundled reader."
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="Gets a new version: OUT/1, OUT/2, ..."
    )


def run(flags: Namespace) -> None:
    from qa.runs.folders import TrainedRun
    from qa.vectors.stored import describe_vectors

    trained = TrainedRun(flags.ckpt)
    width = describe_vectors(trained.run.vectors)["width"]
    from qa.backends.export import export

    print(export(trained, width, flags.out))
