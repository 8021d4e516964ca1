"""A run folder: settings, vectors, checkpoints and logs. It needs nothing else to answer."""

import hashlib
import json
import logging
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qa.config import DEFAULT_PRESET, DURATION_SETTINGS, HABIT_SETTINGS, Settings
from qa.datasets.example import Example
from qa.datasets.stored import read_stored_examples
from qa.errors import QAError
from qa.files import copy_file, damage_as_error, read_stored_json, remove_partials, write_json
from qa.runs.checkpoints import Arrays, answering_weights, read_checkpoint, read_record
from qa.runs.habits import habits_of
from qa.vectors.stored import VECTOR_FILES, Vectors, copy_vectors, load_vectors, vectors_identity

logger = logging.getLogger(__name__)

FORMAT = 1
MANIFEST = "run.json"
RUNS = Path("runs")
BUNDLED = Path(__file__).parents[1] / "bundled"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.vectors = folder / "vectors"
        self.best, self.latest = folder / "best.npz", folder / "latest.npz"
        self.metrics, self.analysis = folder / "metrics.jsonl", folder / "analysis.json"
        self.dev, self.validation = folder / "dev.jsonl", folder / "validation.jsonl"
        self.lengths, self.scores = folder / "lengths.json", folder / "scores.json"

    def manifest(self) -> dict[str, Any]:
        if not os.path.isfile(self.folder / MANIFEST):  # noqa: PTH113  (it never raises)
            raise QAError(f"{self.folder} is not a run folder: it has no {MANIFEST}")
        return read_stored_json(self.folder / MANIFEST, FORMAT)

    def settings(self) -> Settings:
        with damage_as_error(self.folder / MANIFEST):
            stored = self.manifest()["settings"]
            if not stored.keys() >= set(HABIT_SETTINGS) and self.validation.exists():
                stored = habits_of(read_stored_examples(self.validation)) | stored
            return Settings(**stored)

    def history(self) -> list[dict[str, Any]]:
        """The lines of metrics.jsonl."""
        with damage_as_error(self.metrics):
            lines = self.metrics.read_bytes().splitlines() if self.metrics.exists() else []
            return [json.loads(line) for line in lines]

    def load_vectors(self) -> Vectors:
        if self.manifest().get("vectors") not in (None, _digest_of(self.vectors)):
            raise QAError(f"{self.vectors} holds other vectors than this run was trained with")
        return load_vectors(self.vectors)

    def dev_examples(self) -> tuple[str, list[Example]]:
        """What to call the dev file that was given to preprocessing, and its questions."""
        if not self.dev.exists():
            raise QAError(f"{self.folder} has no dev file: score it with `qa evaluate --dataset`")
        name = self.manifest().get("dev_file")
        return f"its copy of {name}" if name else str(self.dev), read_stored_examples(self.dev)

    def has_trained(self) -> bool:
        """Whether it holds weights that a step has changed. Until then it has nothing to lose."""
        return any(
            path not in (self.best, self.latest) or read_record(path).get("step")
            for path in self.folder.glob("*.npz")
        )

    def check_matches(self, settings: Settings, origin: dict[str, Any]) -> None:
        """Refuse to mix two runs in one folder. `origin` identifies the data and first weights."""
        if not (self.folder / MANIFEST).exists():
            if taken := [path.name for path in self._ours() if os.path.lexists(path)]:
                raise QAError(
                    f"{self.folder} is not a run but holds {taken[0]}: use another folder"
                )
            return
        manifest, before = self.manifest(), asdict(self.settings())
        differences = [
            f"{name} {before[name]} (now {value})"
            for name, value in asdict(settings).items()
            if value != before[name] and name not in (*DURATION_SETTINGS, *HABIT_SETTINGS)
        ]
        differences += [f"other {name}" for name in origin if manifest.get(name) != origin[name]]
        if differences and self.has_trained():
            raise QAError(
                f"{self.folder} was trained with {', '.join(differences)}.\n"
                "Give the same again to resume it, or another --run_dir."
            )

    def _ours(self) -> list[Path]:
        return [path for path in vars(self).values() if path != self.folder]

    def set_up(self, settings: Settings, origin: dict[str, Any], data: Path, vectors: Path) -> None:
        """Fill the folder, or finish filling it, from a prepared data subfolder."""
        remove_partials(self.folder, self.vectors)
        earlier = self.manifest() if (self.folder / MANIFEST).exists() else {}
        if earlier and not self.has_trained():
            earlier = {}
            for path in (*self._ours(), *(self.vectors / name for name in VECTOR_FILES)):
                if path.is_file():
                    path.unlink()
        now = {"format": FORMAT, "settings": asdict(settings), "vectors": _digest_of(vectors)}
        write_json(self.folder / MANIFEST, earlier | now | origin)
        copy_vectors(vectors, self.vectors)
        for path in (self.validation, self.lengths):
            copy_file(data / path.name, path)

    def take_dev(self, data: Path, name: str | None) -> None:
        """The dev file is no part of training, so the one that was last prepared counts."""
        new = data / self.dev.name
        if new.exists() and not (self.dev.exists() and self.dev.read_bytes() == new.read_bytes()):
            write_json(self.folder / MANIFEST, self.manifest() | {"dev_file": name})
            copy_file(new, self.dev)


def _digest_of(vectors: Path) -> str:
    return hashlib.sha256(vectors_identity(vectors).encode()).hexdigest()


class TrainedRun:
    """A run and the weights of one of its checkpoints."""

    def __init__(self, path: str | Path | None) -> None:
        """`path` is a run folder, for its best checkpoint or else its latest, or one checkpoint.

        None, or "bundled" where nothing has that name, is the reader that ships with the package.
        """
        path = run_path(path)
        if not os.path.exists(path):  # noqa: PTH110  (false also of a name that is too long)
            raise QAError(f"{path} does not exist: name a run folder or a checkpoint")
        self.run = Run(path if path.is_dir() else path.parent)
        self.settings = self.run.settings()
        if path.is_dir():
            path = self.run.best if self.run.best.exists() else self.run.latest
            if not path.exists():
                raise QAError(f"{self.run.folder} has no checkpoint yet")
        self.checkpoint = path
        arrays, self.record = read_checkpoint(path)
        self.weights: Arrays = answering_weights(arrays)

    def files(self) -> list[Path]:
        """All that answering and scoring read."""
        return [
            self.checkpoint,
            self.run.folder / MANIFEST,
            self.run.dev,
            *self.run.vectors.glob("*"),
        ]

    def fingerprint(self) -> str:
        return hashlib.sha256(b"".join(w.tobytes() for w in self.weights.values())).hexdigest()


def run_path(path: str | Path | None) -> Path:
    if not isinstance(path, str | os.PathLike | None):
        raise QAError(f"a run is named by its path, not by {path!r}")
    if path == "":
        raise QAError("the name of the run is empty")
    return (
        BUNDLED if path is None or (path == "bundled" and not Path(path).exists()) else Path(path)
    )


def vectors_of_run(path: str) -> Path | None:
    """The stored vectors, if `path` names a run."""
    return Run(run_path(path)).vectors if (run_path(path) / MANIFEST).is_file() else None


def default_run() -> Path:
    """The default preset's run, else the newest under runs/."""
    folder = RUNS / DEFAULT_PRESET
    if not (folder / MANIFEST).exists():
        checkpoints = [path for path in RUNS.glob("*/*.npz") if path.with_name(MANIFEST).exists()]
        if not checkpoints:
            raise QAError(f"there is no run under {RUNS}/: train one, or give --ckpt a run folder")
        folder = max(checkpoints, key=lambda path: path.stat().st_mtime).parent
    logger.info("Using %s.", folder)
    return folder


def short_names(folders: list[Path]) -> dict[str, Path]:
    """Each folder under its own name, or under its path where two have one name."""
    names = [folder.resolve().name for folder in folders]
    pairs = zip(names, folders, strict=True)
    return {name if names.count(name) == 1 else str(folder): folder for name, folder in pairs}
