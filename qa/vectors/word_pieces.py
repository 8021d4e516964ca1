"""Word vectors from a transformer's input table. No transformer runs.

Each row is standardised, and the table is centred and projected on its principal components. A
word is the sum of its first pieces over the root of their number.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save
from tokenizers import Tokenizer

from qa.errors import QAError
from qa.files import damage_as_error, open_archive, replacing, write_bytes
from qa.vectors.hub import FOLDER_VARIABLE, TOKENIZER, WEIGHTS, model_folders

PROJECTION = "projection.npz"
COMPONENTS = 256
SCALE = 0.4
PIECES_PER_WORD = 4
# For a manifest without "checks": the hash of the tokenizer that goes with a table's hash.
_KNOWN_TOKENIZERS = {
    "352d34a4ad725bb742f36fc3f2a2dcfa7f07317926128d47c362198125003892": (  # all-MiniLM-L6-v2
        "3d788befa6bb75e53a243926ca834d02d9e84da0bce70053cb3508cd7da40b95"
    )
}


class _Model(NamedTuple):
    table: np.ndarray
    tokenizer: bytes

    @classmethod
    def read(cls, folder: Path) -> "_Model":
        with damage_as_error(folder / WEIGHTS), safe_open(folder / WEIGHTS, "numpy") as weights:
            names = [name for name in weights.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
            if not names:
                raise QAError(f"{folder} has no word_embeddings table: name a BERT-like model")
            if weights.get_slice(names[0]).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401  (teaches NumPy that type, and is slow to load)
            table = weights.get_tensor(names[0]).astype(np.float32, copy=False)
        return cls(table, (folder / TOKENIZER).read_bytes())

    def write(self, folder: Path) -> None:
        write_bytes(folder / TOKENIZER, self.tokenizer)
        write_bytes(folder / WEIGHTS, save({"word_embeddings.weight": self.table}))


def _hash(array: np.ndarray) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()


def _tokenizer_hash(tokenizer: bytes, folder: Path) -> str:
    """Of all that decides a word's pieces, but not of the file's layout or its padding."""
    with damage_as_error(folder / TOKENIZER):
        parts = json.loads(tokenizer)
        deciding = parts["model"] | {"type": None}, parts["normalizer"], parts["pre_tokenizer"]
    return hashlib.sha256(json.dumps(deciding, sort_keys=True).encode()).hexdigest()


def _model_of(folder: Path, manifest: dict[str, Any]) -> _Model:
    """The table and the tokenizer that a manifest names. A folder may leave them on the hub."""
    source = str(folder)
    if not (folder / WEIGHTS).exists():
        source = os.environ.get(FOLDER_VARIABLE) or manifest["source"] or source
    tokenizer = manifest.get("checks", {}).get("tokenizer") or _KNOWN_TOKENIZERS.get(
        manifest["sha256"]
    )
    faults = []
    try:
        for candidate in model_folders(source, any_revision=True):
            try:
                model = _Model.read(candidate)
                if _hash(model.table) != manifest["sha256"]:
                    raise QAError(f"{candidate / WEIGHTS} is not the table that this reader needs")
                if tokenizer and _tokenizer_hash(model.tokenizer, candidate) != tokenizer:
                    raise QAError(
                        f"{candidate / TOKENIZER} is not the tokenizer that this reader needs"
                    )
                return model
            except QAError as fault:
                faults.append(fault)
    except QAError as fault:
        faults.append(fault)
    raise faults[-1]


def _standardised(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-9)


def store_word_pieces(source: str, folder: Path) -> dict[str, Any]:
    """Fit the projection once and store it: the signs of principal components are arbitrary."""
    model = _Model.read(origin := next(model_folders(source)))
    rows = _standardised(model.table).astype(np.float64)
    centre = rows.mean(0).astype(np.float32)
    variances, components = np.linalg.eigh(np.cov(rows, rowvar=False))
    variances, components = variances[::-1][:COMPONENTS], components[:, ::-1][:, :COMPONENTS]
    projection = (components * SCALE / variances.mean() ** 0.5).astype(np.float32)
    with replacing(folder / PROJECTION) as file:
        np.savez(file, centre=centre, projection=projection)
    model.write(folder)
    return {
        "kind": "word-pieces",
        "source": "" if Path(source).is_dir() else source,
        "width": projection.shape[1],
        "sha256": _hash(model.table),
        "projection_sha256": _hash(projection),
        "checks": {"tokenizer": _tokenizer_hash(model.tokenizer, origin), "centre": _hash(centre)},
    }


def complete(folder: Path, manifest: dict[str, Any]) -> None:
    """Add the table and the tokenizer to a folder that lacks them, as the bundled reader's does."""
    if not (folder / WEIGHTS).exists():
        _model_of(folder, manifest).write(folder)


class WordPieceVectors:
    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        with open_archive(folder / PROJECTION) as fitted:
            self._centre, self._projection = fitted["centre"], fitted["projection"]
        centre = manifest.get("checks", {}).get("centre", _hash(self._centre))
        if (_hash(self._projection), _hash(self._centre)) != (
            manifest["projection_sha256"],
            centre,
        ):
            raise QAError(f"{folder / PROJECTION} is not the projection that this reader needs")
        self.width = self._projection.shape[1]
        self._table, tokenizer = _model_of(folder, manifest)
        self._tokenizer = Tokenizer.from_buffer(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._unknown = self._tokenizer.token_to_id("[UNK]") or 0

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        # As one text rather than a batch, which would wake the tokenizer's pool of threads.
        encoded: Any = self._tokenizer.encode(
            list(words), is_pretokenized=True, add_special_tokens=False
        )
        pieces: list[list[int]] = [[] for _ in words]
        for word, piece in zip(encoded.word_ids, encoded.ids, strict=True):
            pieces[word].append(piece)
        return [its[:PIECES_PER_WORD] or [self._unknown] for its in pieces]

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        pieces = self._pieces(words)
        counts = np.array([len(word) for word in pieces], int)
        distinct, places = np.unique(np.fromiter(chain(*pieces), int), return_inverse=True)
        rows = (_standardised(self._table[distinct]) - self._centre) @ self._projection
        vectors = np.zeros((len(words), self.width), np.float32)
        firsts = counts.cumsum() - counts
        for piece in range(PIECES_PER_WORD):
            vectors[counts > piece] += rows[places[firsts[counts > piece] + piece]]
        return vectors / np.sqrt(counts, dtype=np.float32)[:, None]

    def covers(self, words: Sequence[str]) -> np.ndarray:
        return np.array([word != [self._unknown] for word in self._pieces(words)], bool)
