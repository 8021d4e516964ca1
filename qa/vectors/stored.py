"""A folder of word vectors, whatever their source: storing, copying and opening it."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from qa.files import copy_file, damage_as_error, read_stored_json, write_json
from qa.vectors.hub import TOKENIZER, WEIGHTS
from qa.vectors.tables import CHECKSUMS, RANDOM, TABLE, WORDS, TableVectors, store_table
from qa.vectors.word_pieces import PROJECTION, WordPieceVectors, complete, store_word_pieces

MANIFEST = "vectors.json"
VECTOR_FILES = (TABLE, WORDS, CHECKSUMS, WEIGHTS, TOKENIZER, PROJECTION, MANIFEST)


class Vectors(Protocol):
    width: int

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """[words, width], float32. Every word has a vector."""

    def covers(self, words: Sequence[str]) -> np.ndarray:
        """[words]: which of the vectors are pretrained."""


def store_vectors(source: str, folder: Path) -> None:
    """Fill a new folder from a table's file, a word-piece model, stored vectors, or "random"."""
    path = Path(source)
    if (path / MANIFEST).is_file():
        copy_vectors(path, folder)
        return
    folder.mkdir()
    if source == "random":
        manifest = RANDOM
    elif path.is_dir() or _is_hub_name(source):
        manifest = store_word_pieces(source, folder)
    else:
        manifest = store_table(path, folder)
    write_json(folder / MANIFEST, {"name": path.resolve().name, **manifest})


def _is_hub_name(source: str) -> bool:
    """OWNER/MODEL, unless it looks like a mistyped path."""
    path = Path(source)
    file_like = path.parent.exists() or path.suffix.lower() in (".txt", ".vec", ".zip", ".gz")
    return len(path.parts) == 2 and not file_like


def copy_vectors(source: Path, target: Path) -> None:
    """Copy stored vectors, or finish a copy that was cut short. The copy needs no network.

    On one disk the copy of a table is a hard link. The package holds no table, so none leads there.
    """
    target.mkdir(exist_ok=True)
    for name in VECTOR_FILES:
        if name in (TABLE, WEIGHTS):
            with suppress(OSError):
                os.link(source / name, target / name)
            if (target / name).exists():
                continue
        if (source / name).exists():
            copy_file(source / name, target / name)
    if (manifest := describe_vectors(source))["kind"] != "table":
        complete(target, manifest)


def describe_vectors(folder: Path) -> dict[str, Any]:
    return read_stored_json(folder / MANIFEST)


def vectors_identity(folder: Path) -> str:
    """Equal for stored vectors that give equal results, whatever their file was called."""
    manifest = describe_vectors(folder) | {"name": None}
    manifest.pop("checks", None)
    return json.dumps(manifest, sort_keys=True)


def load_vectors(folder: Path) -> Vectors:
    manifest = describe_vectors(folder)
    with damage_as_error(folder):
        return (TableVectors if manifest["kind"] == "table" else WordPieceVectors)(folder, manifest)
