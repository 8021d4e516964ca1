"""Word vectors from a transformer's input table. No transformer runs.

Each row is standardised, and the table is centred and projected on its principal components. A
word is the sum of its first pieces over the root of their number.
"""

import hashlib
import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from tokenizers import Tokenizer

from qa.errors import QAError
from qa.files import copy_file, damage_as_error, replacing, write_bytes

WEIGHTS, TOKENIZER, PROJECTION = "model.safetensors", "tokenizer.json", "projection.npz"
COMPONENTS = 256
SCALE = 0.4
PIECES_PER_WORD = 4
FOLDER_VARIABLE = "QA_WORD_PIECES"


def _model_file(source: str, name: str) -> Path:
    """A file of a model's folder, or of the hub, which is asked only if its cache lacks it."""
    if Path(source).is_dir():
        if not (Path(source) / name).is_file():
            raise QAError(f"{source} has no {name}: name a word-piece model, or a table's file")
        return Path(source) / name
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(source, name), str):
            return Path(cached)
        # Offline, this fails at once, where the download would retry for half a minute.
        hub.get_hf_file_metadata(hub.hf_hub_url(source, name))
        return Path(hub.hf_hub_download(source, name))
    except Exception as error:
        raise QAError(
            f"could not download {name} of {source} ({type(error).__name__}).\n"
            f"Put {WEIGHTS} and {TOKENIZER} from https://huggingface.co/{source} in a folder, and "
            f"name it in {FOLDER_VARIABLE} to answer, or in --vectors to preprocess."
        ) from error


def _read_model(source: str) -> tuple[np.ndarray, Path, str]:
    """The input table, the tokenizer's file, and the table's hash."""
    path = _model_file(source, WEIGHTS)
    try:
        with safe_open(path, "numpy") as weights:
            names = [name for name in weights.keys() if name.endswith("word_embeddings.weight")]  # noqa: SIM118
            if not names:
                raise QAError(f"{path} has no word_embeddings table: name a BERT-like model")
            table = weights.get_tensor(names[0]).astype(np.float32, copy=False)
    except (SafetensorError, TypeError) as error:
        raise QAError(f"{path} could not be read: {error}") from error
    return table, _model_file(source, TOKENIZER), hashlib.sha256(table).hexdigest()


def _standardised(rows: np.ndarray) -> np.ndarray:
    return (rows - rows.mean(1, keepdims=True)) / (rows.std(1, keepdims=True) + 1e-9)


def store_word_pieces(source: str, folder: Path) -> dict[str, Any]:
    """Fit the projection once and store it: the signs of principal components are arbitrary."""
    from safetensors.numpy import save

    table, tokenizer, digest = _read_model(source)
    rows = _standardised(table).astype(np.float64)
    centre = rows.mean(0)
    variances, components = np.linalg.eigh(np.cov(rows, rowvar=False))
    variances, components = variances[::-1][:COMPONENTS], components[:, ::-1][:, :COMPONENTS]
    projection = (components * SCALE / variances.mean() ** 0.5).astype(np.float32)
    with replacing(folder / PROJECTION) as file:
        np.savez(file, centre=centre.astype(np.float32), projection=projection)
    write_bytes(folder / WEIGHTS, save({"word_embeddings.weight": table}))
    copy_file(tokenizer, folder / TOKENIZER)
    return {
        "kind": "word-pieces",
        "source": "" if Path(source).is_dir() else source,
        "width": projection.shape[1],
        "sha256": digest,
        "projection_sha256": hashlib.sha256(projection.tobytes()).hexdigest(),
    }


class WordPieceVectors:
    """Stored word pieces. A folder without the table, as the bundled reader's is, fetches it."""

    def __init__(self, folder: Path, manifest: dict[str, Any]) -> None:
        elsewhere = os.environ.get(FOLDER_VARIABLE) or manifest["source"]
        source = str(folder) if (folder / WEIGHTS).exists() else elsewhere
        self._table, tokenizer_file, digest = _read_model(source)
        if digest != manifest["sha256"]:
            raise QAError(f"{source} is not the table of {manifest['name']} that this reader needs")
        with np.load(folder / PROJECTION) as fitted:
            self._centre, self._projection = fitted["centre"], fitted["projection"]
        self.width = self._projection.shape[1]
        with damage_as_error(tokenizer_file):
            tokenizer = Tokenizer.from_file(str(tokenizer_file))
        tokenizer.padding = tokenizer.truncation = None
        self._tokenizer = tokenizer.compile()
        self._unknown = self._tokenizer.token_to_id("[UNK]") or 0

    def _pieces(self, words: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch(list(words), add_special_tokens=False)
        return [word.ids[:PIECES_PER_WORD] or [self._unknown] for word in encoded]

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
