"""A run's dev scores, kept in its scores.json so that each checkpoint is scored once."""

import logging
from pathlib import Path
from typing import Any

from qa.datasets.reading import read_examples
from qa.errors import QAError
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
    if stored.get("weights") != trained.fingerprint():
        stored = _dev_scores(trained) | {"weights": trained.fingerprint()}
    vectors, last = describe_vectors(run.vectors), (run.history() or [{}])[-1]
    stored["vectors"] = f"{vectors['name'].removesuffix('.txt')} ({vectors['width']})"
    stored |= {"epochs": last.get("epoch"), "seconds": last.get("seconds")}
    write_json(run.scores, stored)
    return stored


def _dev_scores(trained: TrainedRun) -> dict[str, Any]:
    if not trained.run.dev.exists():
        raise QAError(f"{trained.run.folder} has no dev file: its data was prepared without one")
    from qa.reader import Reader

    logger.info("Scoring %s.", trained.checkpoint)
    examples = read_examples(trained.run.dev)
    with Reader(trained) as reader:
        whole, cut = (score(examples, reader.predict(examples, flag)) for flag in (False, True))
    return {**whole, "truncated": cut}
