"""Where `predict` and `evaluate` may write predictions."""

import json
import os
from argparse import ArgumentParser
from collections.abc import Collection, Iterable
from pathlib import Path

from qa.errors import QAError
from qa.files import is_stream


def add_overwrite(parser: ArgumentParser) -> None:
    meaning = "Replace the output even if it is not earlier predictions for this dataset."
    parser.add_argument("--overwrite", action="store_true", help=meaning)


def check_output(path: Path, ids: Collection[str], inputs: Iterable[Path], overwrite: bool) -> None:
    """Fail before the work, rather than after it, where predictions can't or mustn't go."""
    streaming = is_stream(path)
    if path.is_dir() or not (streaming or path.resolve().parent.is_dir()):
        raise QAError(f"{path} can't be written: it must be a file in a folder that exists")
    if not path.is_file():
        return
    for source in (source for source in inputs if str(source) == "-" or source.exists()):
        if os.path.samestat(path.stat(), os.fstat(0) if str(source) == "-" else source.stat()):
            raise QAError(f"{path} is an input of this command, so it is left alone")
    if not (streaming or overwrite or not path.stat().st_size or _is_earlier_output(path, ids)):
        raise QAError(
            f"{path} exists and is not predictions for this dataset, so it is left alone.\n"
            "Name another file, or give --overwrite."
        )


def _is_earlier_output(path: Path, ids: Collection[str]) -> bool:
    try:
        with path.open("rb") as file:
            found = json.load(file) if file.peek().lstrip().startswith(b"{") else {}
    except (ValueError, RecursionError):
        return False
    return all(isinstance(text, str) for text in found.values()) and not found.keys().isdisjoint(
        ids
    )
