"""A table of word vectors, such as GloVe's, as it is stored: its words, and rows of float32."""

import hashlib
import mmap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from qa.errors import QAError
from qa.files import write_bytes

TABLE, WORDS, CHECKSUMS = "table.f32", "words.txt", "checksums.u32"
ROWS_AT_ONCE = 2000
RANDOM = {"kind": "table", "words": 0, "width": 50, "scale": 0.6}


def hashed_vectors(words: Sequence[str], width: int, scale: float) -> np.ndarray:
    """Random vectors, with standard deviation `scale`, that depend on the lower-case word alone."""
    noise = b"".join(hashlib.shake_128(word.lower().encode()).digest(width) for word in words)
    uniform = np.frombuffer(noise, np.uint8).reshape(-1, width) / np.float32(255) - 0.5
    return uniform * (scale * 12**0.5)


def _sample(path: Path, count: int, width: int) -> bytes:
    """About 2,000 evenly spaced rows."""
    with path.open("rb", buffering=0) as file:
        places = range(0, 4 * width * count, 4 * width * max(1, count // 2000))
        return b"".join(file.read(4 * width) for _ in map(file.seek, places))


def _checksums(rows: np.ndarray) -> np.ndarray:
    return rows.view("<u4") @ np.arange(1, 2 * rows.shape[1], 2, dtype="<u4")


def store_table(source: Path, folder: Path) -> dict[str, Any]:
    from qa.vectors.table_files import convert_table

    words, width = convert_table(source, folder / TABLE)
    write_bytes(folder / WORDS, text := "\n".join(words).encode())
    with (folder / TABLE).open("rb") as file:
        blocks = iter(lambda: file.read(4 * width * ROWS_AT_ONCE), b"")
        sums = [_checksums(np.frombuffer(block, "<f4").reshape(-1, width)) for block in blocks]
    write_bytes(folder / CHECKSUMS, np.concatenate(sums).tobytes())
    sample = _sample(folder / TABLE, len(words), width)
    return {
        "kind": "table",
        "words": len(words),
        "width": width,
        "scale": round(float(np.frombuffer(sample, "<f4").std(dtype=np.float64)), 4),
        "sha256": hashlib.sha256(text + sample).hexdigest(),
        "checks": {"rows": CHECKSUMS},
    }


class TableVectors:
    """A table mapped into memory. Words that it lacks get hashed vectors.

    Opening checks the words and a sample of the rows. Any other row is checked when it is used.
    """

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        self.width, self._scale, self._folder = manifest["width"], manifest["scale"], folder
        self._rows: dict[str, int] = {}
        self._sums = None
        if not (count := manifest["words"]):
            return
        text, sample = (folder / WORDS).read_bytes(), _sample(folder / TABLE, count, self.width)
        self._check(hashlib.sha256(text + sample).hexdigest() == manifest["sha256"])
        # Built backwards, so that the first of a repeated word wins.
        words = reversed(text.decode().split("\n"))
        self._rows = dict(zip(words, reversed(range(count)), strict=True))
        with (folder / TABLE).open("rb") as file:
            self._mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._table = np.frombuffer(self._mapped, "<f4").reshape(count, self.width)
        if "checks" in manifest:
            self._sums = np.fromfile(folder / CHECKSUMS, "<u4").reshape(count)

    def _check(self, intact: object) -> None:
        if not intact:
            raise QAError(f"{self._folder} is damaged: {WORDS} or {TABLE} is not what was stored")

    def _find(self, words: Sequence[str]) -> np.ndarray:
        rows = self._rows
        return np.array([rows[w] if w in rows else rows.get(w.lower(), -1) for w in words], int)

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        rows = self._find(words)
        vectors = np.empty((len(words), self.width), np.float32)
        known = np.argsort(rows)[(rows < 0).sum() :]
        for first in range(0, len(known), ROWS_AT_ONCE):
            part = known[first : first + ROWS_AT_ONCE]
            vectors[part] = found = self._table[rows[part]]
            self._check(self._sums is None or (_checksums(found) == self._sums[rows[part]]).all())
            if len(known) > ROWS_AT_ONCE and hasattr(mmap, "MADV_DONTNEED"):
                self._mapped.madvise(mmap.MADV_DONTNEED)  # or the whole table stays resident
        unknown = [words[index] for index in np.flatnonzero(rows < 0).tolist()]
        vectors[rows < 0] = hashed_vectors(unknown, self.width, self._scale)
        return vectors

    def covers(self, words: Sequence[str]) -> np.ndarray:
        return self._find(words) >= 0
