"""From words to frozen vectors, whatever their source."""

import hashlib
import json
import mmap
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from qa.files import copy_file, damage_as_error, read_stored_json, write_bytes, write_json

MANIFEST = "vectors.json"
ROWS_AT_ONCE = 2000
RANDOM_WIDTH = 50
RANDOM_SCALE = 0.6
_TABLES = ("table.f32", "model.safetensors")
VECTOR_FILES = (*_TABLES, "words.txt", "tokenizer.json", "projection.npz", MANIFEST)


class Vectors(Protocol):
    width: int

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        """[words, width], float32. Every word has a vector."""

    def covers(self, words: Sequence[str]) -> np.ndarray:
        """[words]: which of the vectors are pretrained."""


def hashed_vectors(words: Sequence[str], width: int, scale: float) -> np.ndarray:
    """Random vectors, with standard deviation `scale`, that depend on the lower-case word alone."""
    noise = b"".join(hashlib.shake_128(word.lower().encode()).digest(width) for word in words)
    uniform = np.frombuffer(noise, np.uint8).reshape(-1, width) / np.float32(255) - 0.5
    return uniform * (scale * 12**0.5)


class TableVectors:
    """A table such as GloVe, mapped into memory. Words that it lacks get hashed vectors."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.width, self._scale = manifest["width"], manifest["scale"]
        shape = manifest["words"], self.width
        self._rows: dict[str, int] = {}
        self._table = np.zeros(shape, "<f4")
        if manifest["words"]:
            words = (folder / "words.txt").read_bytes().decode().split("\n")
            # Built backwards, so that the first of a repeated word wins.
            self._rows = dict(zip(reversed(words), reversed(range(shape[0])), strict=True))
            with (folder / "table.f32").open("rb") as file:
                self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            self._table = np.frombuffer(self._mapped, "<f4").reshape(shape)

    def _find(self, words: Sequence[str]) -> np.ndarray:
        rows = self._rows
        return np.array([rows[w] if w in rows else rows.get(w.lower(), -1) for w in words], int)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        rows = self._find(words)
        vectors = np.empty((len(words), self.width), np.float32)
        known = np.argsort(rows)[(rows < 0).sum() :]
        for first in range(0, len(known), ROWS_AT_ONCE):
            part = known[first : first + ROWS_AT_ONCE]
            vectors[part] = self._table[rows[part]]
            if len(known) > ROWS_AT_ONCE and hasattr(mmap, "MADV_DONTNEED"):
                self._mapped.madvise(mmap.MADV_DONTNEED)  # or the whole table stays resident
        unknown = [words[index] for index in np.flatnonzero(rows < 0).tolist()]
        vectors[rows < 0] = hashed_vectors(unknown, self.width, self._scale)
        return vectors

    def covers(self, words: Sequence[str]) -> np.ndarray:
        return self._find(words) >= 0


def _store_table(source: Path, folder: Path) -> dict[str, Any]:
    from qa.vectors.table_files import convert_table

    words, width = convert_table(source, folder / "table.f32")
    write_bytes(folder / "words.txt", "\n".join(words).encode())
    table = np.memmap(folder / "table.f32", "<f4", "r", shape=(len(words), width))
    sample = np.array(table[:: max(1, len(words) // 2000)])
    digest = hashlib.sha256((folder / "words.txt").read_bytes() + sample.tobytes()).hexdigest()
    scale = round(float(sample.std(dtype=np.float64)), 4)
    return {"kind": "table", "words": len(words), "width": width, "scale": scale, "sha256": digest}


def store_vectors(source: str, folder: Path) -> None:
    """Fill a new folder from a table's file, a word-piece model, stored vectors, or "random"."""
    path = Path(source)
    if (path / MANIFEST).is_file():
        copy_vectors(path, folder)
        return
    folder.mkdir()
    if source == "random":
        manifest = {"kind": "table", "words": 0, "width": RANDOM_WIDTH, "scale": RANDOM_SCALE}
    elif path.is_dir() or _is_hub_name(source):
        from qa.vectors.word_pieces import store_word_pieces

        manifest = store_word_pieces(source, folder)
    else:
        manifest = _store_table(path, folder)
    write_json(folder / MANIFEST, {"name": path.resolve().name, **manifest})


def _is_hub_name(source: str) -> bool:
    """OWNER/MODEL, unless it looks like a mistyped path."""
    path = Path(source)
    file_like = path.parent.exists() or path.suffix.lower() in (".txt", ".vec", ".zip", ".gz")
    return len(path.parts) == 2 and not file_like


def copy_vectors(source: Path, target: Path) -> None:
    """Copy stored vectors, or finish a copy that was cut short."""
    target.mkdir(exist_ok=True)
    for file in source.glob("[!.]*"):
        if file.name in _TABLES:  # On one disk, the copy of a table is a hard link.
            with suppress(OSError):
                os.link(file, target / file.name)
        if file.name not in _TABLES or not (target / file.name).exists():
            copy_file(file, target / file.name)


def describe_vectors(folder: Path) -> dict[str, Any]:
    return read_stored_json(folder / MANIFEST)


def vectors_identity(folder: Path) -> str:
    """Equal for stored vectors that give equal results, whatever their file was called."""
    return json.dumps(describe_vectors(folder) | {"name": None}, sort_keys=True)


def load_vectors(folder: Path) -> Vectors:
    manifest = describe_vectors(folder)
    with damage_as_error(folder):
        if manifest["kind"] == "table":
            return TableVectors(folder, manifest)
        from qa.vectors.word_pieces import WordPieceVectors

        return WordPieceVectors(folder, manifest)
