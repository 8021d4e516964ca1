"""qa predict"""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_dataset_flags, add_reader_flags, given_settings
from qa.cli.outputs import add_overwrite, check_output
from qa.datasets.reading import read_examples
from qa.files import is_stream, write_json


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="It needs no answers.")
    parser.add_argument("out", type=Path, metavar="PREDICTIONS", help="Written as {id: answer}.")
    add_dataset_flags(parser, labelled=False)
    add_overwrite(parser)
    add_reader_flags(parser)


def run(flags: Namespace) -> None:
    from qa.runs.folders import TrainedRun

    examples, trained = read_examples(flags.dataset, flags.columns), TrainedRun(flags.ckpt)
    ids = [example.id for example in examples]
    check_output(flags.out, ids, [flags.dataset, *trained.files()], flags.overwrite)
    from qa.reader import Reader

    with Reader(trained, **given_settings(flags)) as reader:
        write_json(flags.out, reader.predict(examples))
    notices = sys.stderr if is_stream(flags.out) else sys.stdout
    print(f"wrote {len(examples):,} predictions to {flags.out}", file=notices)
