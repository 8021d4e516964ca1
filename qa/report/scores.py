"""A run's dev scores, kept in its scores.json so that each checkpoint is scored once."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from qa.config import ANSWERING_SETTINGS
from qa.datasets.labels import scorable
from qa.files import read_stored_json, write_json
from qa.metrics import score
from qa.runs.folders import MANIFEST, Run, TrainedRun
from qa.vectors.stored import describe_vectors

logger = logging.getLogger(__name__)


def scores_of(folder: Path) -> dict[str, Any]:
    """The scores of a run, or of a folder under results/, which keeps them without the weights."""
    run = Run(folder)
    stored = read_stored_json(run.scores) if run.scores.exists() else {}
    if stored and not (folder / MANIFEST).exists():
        return stored
    trained = TrainedRun(folder)
    basis = {
        "weights": trained.fingerprint(),
        "dev": hashlib.sha256(run.dev.read_bytes()).hexdigest() if run.dev.exists() else None,
        "answering": [getattr(trained.settings, name) for name in ANSWERING_SETTINGS],
    }
    if any(stored.get(key) != value for key, value in basis.items()):
        stored = _dev_scores(trained) | basis
    vectors, last = describe_vectors(run.vectors), (run.history() or [{}])[-1]
    stored["vectors"] = f"{vectors['name'].removesuffix('.txt')} ({vectors['width']})"
    stored |= {"epochs": last.get("epoch"), "seconds": last.get("seconds")}
    write_json(run.scores, stored)
    return stored


def _dev_scores(trained: TrainedRun) -> dict[str, Any]:
    name, asked = trained.run.dev_examples()
    from qa.reader import Reader

    logger.info("Scoring %s on %s.", trained.checkpoint, name)
    examples = scorable(asked, name)
    with Reader(trained) as reader:
        whole, cut = (score(examples, reader.predict(examples, flag)) for flag in (False, True))
    return {**whole, "truncated": cut}
