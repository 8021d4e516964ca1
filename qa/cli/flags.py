"""Flags that several commands share. Those for settings derive from the Settings class."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection
from dataclasses import fields
from typing import Any

from absl.flags import BooleanParser

from qa.config import ANSWERING_SETTINGS, Settings
from qa.datasets.columns import parse_columns
from qa.errors import QAError


def _boolean(text: str) -> bool:
    try:
        return BooleanParser().parse(text)
    except ValueError:
        raise ArgumentTypeError(f"expected true or false, not {text!r}") from None


def add_switch(parser: ArgumentParser, name: str, meaning: str, default: Any = False) -> None:
    """A boolean: --name, --name false or --noname. A file's name can't follow the first form."""
    parser.add_argument(
        f"--{name}",
        type=_boolean,
        nargs="?",
        const=True,
        default=default,
        metavar="BOOL",
        help=meaning,
    )
    parser.add_argument(
        f"--no{name}", dest=name, action="store_false", default=default, help=SUPPRESS
    )


def add_settings(parser: ArgumentParser, names: Collection[str] | None = None) -> None:
    for setting in fields(Settings):
        if names is None or setting.name in names:
            kind, meaning = type(setting.default), setting.metadata["help"].replace("%", "%%")
            if kind is bool:
                add_switch(parser, setting.name, meaning, default=None)
            else:
                choices = setting.metadata.get("choices")
                metavar = None if choices else kind.__name__.upper()
                parser.add_argument(
                    f"--{setting.name}", type=kind, choices=choices, metavar=metavar, help=meaning
                )


def given_settings(flags: Namespace) -> dict[str, Any]:
    values = {setting.name: getattr(flags, setting.name, None) for setting in fields(Settings)}
    return {name: value for name, value in values.items() if value is not None}


def add_reader_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ckpt", metavar="RUN", help="A run folder or a checkpoint. Default: the bundled reader."
    )
    add_settings(parser, ANSWERING_SETTINGS)


def _columns(text: str) -> dict[str, str]:
    try:
        return parse_columns(text)
    except QAError as error:
        raise ArgumentTypeError(str(error)) from None


def add_dataset_flags(parser: ArgumentParser, labelled: bool = True) -> None:
    parser.add_argument(
        "--columns",
        type=_columns,
        metavar="FIELD=COLUMN,...",
        help="Your file's own column names, as in context=review,answer=label.",
    )
    if labelled:
        meaning = (
            "Leave out questions whose answer is blank, rather than take them as unanswerable."
        )
        parser.add_argument("--skip_blank", action="store_true", help=meaning)
