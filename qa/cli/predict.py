"""qa predict"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_reader_flags, check_output, given_settings
from qa.data.datasets import read_examples
from qa.files import write_json


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, metavar="DATASET", help="It needs no answers.")
    parser.add_argument("out", type=Path, metavar="PREDICTIONS", help="Written as {id: answer}.")
    add_reader_flags(parser)


def run(flags: Namespace) -> None:
    examples = read_examples(flags.dataset)
    check_output(flags.out)
    from qa.reader import Reader

    with Reader.load(flags.ckpt, **given_settings(flags)) as reader:
        write_json(flags.out, reader.predict(examples))
    print(f"wrote {len(examples):,} predictions to {flags.out}")
