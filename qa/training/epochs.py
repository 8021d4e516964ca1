"""The batches of training. Each follows from the seed and its step, so a run resumes exactly."""

import math
from typing import NamedTuple

import numpy as np

from qa.config import HINT_WIDTH, Settings
from qa.text.batches import Batch, Batcher, Labels, alike_in_length, pad_rows
from qa.training import soft_labels
from qa.training.crops import random_crops
from qa.training.hard_negatives import NEGATIVES_PER_QUESTION, find_hard_negatives
from qa.training.prepared import PreparedData
from qa.vectors.stored import Vectors

# Examples are sorted by length within pools of this many batches, so batches differ by epoch.
POOL_BATCHES = 200
REGROUPED_BATCHES = 8


class Plan(NamedTuple):
    examples: np.ndarray  # [questions]: indices
    shown: np.ndarray  # [questions]: those examples, cropped in the epochs that crop
    negatives: np.ndarray  # [the first few of them, 2]: another paragraph, or length 0 for none


class _Epoch(NamedTuple):
    number: int
    shown: np.ndarray
    batches: list[np.ndarray]


class TrainingBatches:
    def __init__(self, data: PreparedData, vectors: Vectors, settings: Settings) -> None:
        self._data, self._settings = data, settings
        self._batcher = Batcher(data.corpus, vectors, settings.reads_spelling)
        self._negatives = find_hard_negatives(data) if settings.rivals else None
        self._epoch = _Epoch(-1, data.examples, [])
        self.steps_per_epoch = data.steps_per_epoch(settings.batch_size)

    def learning_rate(self, step: int) -> float:
        """For a step counted from 1."""
        epoch = (step - 1) // self.steps_per_epoch
        return self._settings.learning_rate * self._settings.learning_rate_decay**epoch

    def plan(self, step: int) -> Plan:
        epoch, index = divmod(step - 1, self.steps_per_epoch)
        if self._epoch.number != epoch:
            self._epoch = self._shuffled(epoch)
        random = np.random.default_rng([self._settings.seed, epoch, index])
        examples = random.permutation(self._epoch.batches[index])
        shown = self._epoch.shown[examples]
        if self._negatives is None:
            return Plan(examples, shown, np.zeros((0, 2), int))
        contested = examples[: round(self._settings.rivals * len(examples))]
        negatives = self._negatives[
            contested, random.integers(NEGATIVES_PER_QUESTION, size=len(contested))
        ]
        negatives[:, 1] = np.minimum(negatives[:, 1], shown["context"][:, 1].max())
        return Plan(examples, shown, negatives)

    def _shuffled(self, epoch: int) -> _Epoch:
        settings, shown = self._settings, self._data.examples
        random, size = np.random.default_rng([settings.seed, epoch]), settings.batch_size
        if epoch < settings.cropped_epochs:
            shown = random_crops(shown, self._data.corpus, settings.crop_tokens, random)
        order, batches = random.permutation(len(shown)), []
        for first in range(0, len(order), size * POOL_BATCHES):
            pool = order[first : first + size * POOL_BATCHES]
            lengths = [shown[part][pool, 1] for part in ("context", "question")]
            alike = alike_in_length(lengths[0], lengths[1], size, REGROUPED_BATCHES)
            batches += [pool[rows] for rows in alike]
        return _Epoch(epoch, shown, [batches[index] for index in random.permutation(len(batches))])

    def arrays(
        self, plan: Plan, replica: int = 0, replicas: int = 1, fixed: bool = False
    ) -> tuple[Batch, Labels]:
        """One replica's share of a step: its questions' rows, then their hard negatives'."""
        chosen, negatives = plan.examples[replica::replicas], plan.negatives[replica::replicas]
        # A replica that the last batch doesn't reach reads a row without a label.
        own = plan.shown[replica::replicas] if len(chosen) else plan.shown[:1]
        contested = np.flatnonzero(negatives[:, 1])
        groups = np.concatenate([np.arange(len(own)), contested])
        size, share = self._settings.batch_size, self._settings.rivals
        fixed_rows = fixed * (
            math.ceil(size / replicas) + math.ceil(round(share * size) / replicas)
        )
        contexts = np.concatenate([own["context"], negatives[contested]])
        batch = self._batcher.batch(contexts, own["question"][groups], fixed_rows)
        rows = len(batch.questions)
        answers = pad_rows(own["answer"][: len(chosen)], rows, fill=-1)
        targets = self._targets(chosen, own["context"][: len(chosen)], batch.contexts.shape[1])
        groups = pad_rows(groups, rows, fill=-1).astype(np.int32)
        return batch, Labels(answers, groups, *(pad_rows(part, rows) for part in targets))

    def _targets(self, chosen: np.ndarray, contexts: np.ndarray, width: int) -> list[np.ndarray]:
        """The soft labels and the hints of these examples, on the contexts that are shown."""
        data, settings, seen = self._data, self._settings, contexts.copy()
        seen[:, 0] -= data.examples["context"][chosen, 0]
        soft = np.zeros((len(chosen), 2, width), np.float32)
        states = np.zeros((len(chosen), width * bool(settings.hint_weight), HINT_WIDTH), np.int8)
        if data.soft_labels is not None and settings.teacher_weight:
            soft = soft_labels.spread(data.soft_labels[chosen], seen, width)
        if data.hints is not None and settings.hint_weight:
            states = data.hints.spread(chosen, seen, width)
        return [soft, states]
