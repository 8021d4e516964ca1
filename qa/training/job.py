"""A training job: all that can be settled and checked before TensorFlow loads."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qa.config import DEFAULT_PRESET, GRAPH_SETTINGS, PRESETS, Settings
from qa.errors import QAError
from qa.files import sole_writer
from qa.runs.checkpoints import read_record
from qa.runs.folders import MANIFEST, Run, TrainedRun
from qa.runs.habits import habits_of
from qa.text.corpus import MAX_CONTEXT_TOKENS
from qa.text.tokens import token_offsets
from qa.training.cluster import Cluster
from qa.training.prepared import PreparedData
from qa.vectors.stored import vectors_identity

logger = logging.getLogger(__name__)


class TrainingJob:
    def __init__(
        self,
        data_dir: Path,
        run_dir: Path,
        preset: str | None = None,
        init_from: str | None = None,
        **changes: Any,
    ) -> None:
        self.data, self.run = PreparedData(data_dir), Run(run_dir)
        self.cluster = Cluster.from_environment()
        self.is_chief = not self.cluster or self.cluster.index == 0
        self.init_from = None if init_from is None else TrainedRun(init_from)
        self.validated_on: str = self.data.manifest["validated_on"]
        self.vectors = self.data.folder / "vectors"
        base = named = PRESETS[preset or DEFAULT_PRESET]
        if self.init_from and not preset:
            base = self.init_from.settings.for_fine_tuning()
            if self.is_chief and (run_dir / MANIFEST).exists() and self.run.has_trained():
                begun_with = self.run.settings().rehearsal
                base = replace(base, rehearsal=begun_with)
        self.sample, self.held_out = self.data.sample(), self.data.held_out()
        habits: dict[str, Any] = habits_of(self.sample)
        self.settings = replace(base, **habits | changes)
        self._origin = {"data": self.data.manifest["fingerprint"], "first weights": None}
        if self.init_from:
            self._inherit(self.init_from)
        elif self.settings.rehearsal:
            raise QAError("--rehearsal needs --init_from, whose answers it keeps")
        self._usual_answer_tokens = self.settings.max_answer_tokens
        self._allow_for_long_labels(may_raise="max_answer_tokens" not in changes)
        # A run that is fine-tuned brings its teacher_weight along, unasked for.
        if changes.get("teacher_weight", named.teacher_weight) and self.data.soft_labels is None:
            logger.info("%s has no soft labels: training on the true spans alone.", data_dir)
        if changes.get("hint_weight", named.hint_weight) and self.data.hints is None:
            logger.info("%s has no hints: training without them.", data_dir)
        self._steps_per_epoch = self.data.steps_per_epoch(self.settings.batch_size)
        steps = self.settings.epochs * self._steps_per_epoch
        self.last_step = min(steps, self.settings.max_steps or steps)

    def _inherit(self, source: TrainedRun) -> None:
        if source.run.folder.resolve() == self.run.folder.resolve():
            raise QAError(
                "--run_dir must be another folder than --init_from, which stays untouched"
            )
        for name in GRAPH_SETTINGS:
            if (had := getattr(source.settings, name)) != (has := getattr(self.settings, name)):
                raise QAError(
                    f"{source.run.folder} has {name} {had}, so it can't start one of {has}"
                )
        if vectors_identity(source.run.vectors) != vectors_identity(self.vectors):
            logger.info("Using the vectors of %s, which its weights need.", source.run.folder)
        self.vectors = source.run.vectors
        self._origin["first weights"] = source.fingerprint()

    def _allow_for_long_labels(self, may_raise: bool) -> None:
        """A fine-tuned run allows answers as long as its labels. A preset keeps its own limit."""
        limit, lengths = self.settings.max_answer_tokens, np.diff(self.data.examples["answer"]) + 1
        if self.init_from and may_raise:
            labels = (e.context[slice(*e.span)] for e in self.held_out if e.span)
            longest = max(int(lengths.max()), *(len(token_offsets(label)) for label in labels))
            if longest > limit:
                longest = min(longest, MAX_CONTEXT_TOKENS)
                self.settings = replace(self.settings, max_answer_tokens=longest)
                logger.info("Allowing answers of up to %d tokens, as long as the labels.", longest)
        elif over := int((lengths > limit).sum()):
            notice = (
                "%s labels are over %d tokens, and need a larger --max_answer_tokens to be given."
            )
            logger.info(notice, f"{over:,} of {len(lengths):,}", limit)

    def how_to_retry(self, remedy: str) -> str:
        """Other settings need another folder, unless no trained weights would be lost."""
        if self.is_chief and self.run.has_trained():
            return f"{self.run.folder} keeps its checkpoints. Try {remedy}, with another --run_dir."
        return f"Try {remedy}."

    def checksum(self) -> int:
        """Equal on workers that train the same thing."""
        return zlib.crc32(repr((self.settings, self._origin)).encode())

    def steps_done(self) -> int:
        run = self.run
        if run.latest.exists():
            return read_record(run.latest).get("step", 0)
        # A kill can leave the first epoch's best alone, and training will write the same again.
        if run.best.exists() and read_record(run.best)["step"] > self._steps_per_epoch:
            raise QAError(
                f"{run.latest} is missing, and starting over would replace {run.best.name}.\n"
                "Use another --run_dir, with --init_from to go on from these weights."
            )
        return 0

    @contextmanager
    def holding_run(self) -> Iterator[None]:
        """Lock the run folder, check that it is this job's, and fill in what it lacks.

        Only the chief touches it.
        """
        if not self.is_chief:
            yield
            return
        with sole_writer(self.run.folder, "train"):
            self.run.check_matches(self._as_stored(), self._origin)
            if self.steps_done() < self.last_step:
                self.run.set_up(self.settings, self._origin, self.data.folder, self.vectors)
            self.run.take_dev(self.data.folder, self.data.manifest.get("dev_file"))
            yield

    def _as_stored(self) -> Settings:
        """A run that has the usual limit on answers may go on with the one that its labels need."""
        usual = replace(self.settings, max_answer_tokens=self._usual_answer_tokens)
        stored = self.run.settings() if (self.run.folder / MANIFEST).exists() else self.settings
        return usual if stored.max_answer_tokens == usual.max_answer_tokens else self.settings
