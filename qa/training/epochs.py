"""The batches of training. Each follows from the seed and its step, so a run resumes exactly."""

import math
from typing import NamedTuple

import numpy as np

from qa.answering.answerer import Backend
from qa.config import HINT_WIDTH, Settings
from qa.text.batches import Batch, Batcher, Labels, alike_in_length, pad_rows
from qa.training import soft_labels
from qa.training.crops import random_crops
from qa.training.hard_negatives import NEGATIVES_PER_QUESTION, find_hard_negatives
from qa.training.prepared import PreparedData
from qa.training.rehearsal import ClozeQuestions, soft_labels_of
from qa.vectors.stored import Vectors

# Examples are sorted by length within pools of this many batches, so batches differ by epoch.
POOL_BATCHES = 200
REGROUPED_BATCHES = 8


class Plan(NamedTuple):
    examples: np.ndarray  # [questions]: indices
    shown: np.ndarray  # [questions]: those examples, cropped in the epochs that crop
    negatives: np.ndarray  # [the first few of them, 2]: another paragraph, or length 0 for none
    step: int


class _Epoch(NamedTuple):
    number: int
    shown: np.ndarray
    batches: list[np.ndarray]


class TrainingBatches:
    """For rehearsal, `first_weights` must answer with the weights that fine-tuning starts from."""

    def __init__(
        self,
        data: PreparedData,
        vectors: Vectors,
        settings: Settings,
        first_weights: Backend | None = None,
    ) -> None:
        self._data, self._settings, self._first_weights = data, settings, first_weights
        self._cloze = ClozeQuestions(data.corpus)
        self._batcher = Batcher(self._cloze.corpus, vectors, settings.reads_spelling)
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
            return Plan(examples, shown, np.zeros((0, 2), int), step)
        contested = examples[: round(self._settings.rivals * len(examples))]
        negatives = self._negatives[
            contested, random.integers(NEGATIVES_PER_QUESTION, size=len(contested))
        ]
        negatives[:, 1] = np.minimum(negatives[:, 1], shown["context"][:, 1].max())
        return Plan(examples, shown, negatives, step)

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
        """One replica's share of a step: its questions, their hard negatives, then rehearsal."""
        chosen, negatives = plan.examples[replica::replicas], plan.negatives[replica::replicas]
        # A replica that the last batch doesn't reach reads a row without a label.
        own = plan.shown[replica::replicas] if len(chosen) else plan.shown[:1]
        contested = np.flatnonzero(negatives[:, 1])
        groups = np.concatenate([np.arange(len(own)), contested])
        contexts = np.concatenate([own["context"], negatives[contested]])
        questions, batcher, settings = own["question"][groups], self._batcher, self._settings
        own_rows = math.ceil(settings.batch_size / replicas)
        negative_rows = math.ceil(round(settings.rivals * settings.batch_size) / replicas)
        fixed_rows = fixed * (own_rows * (1 + settings.rehearsal) + negative_rows)
        rehearsed = slice(len(groups), len(groups) + len(chosen) * settings.rehearsal)
        if rehearsing := rehearsed.start < rehearsed.stop:
            asked = own["context"].repeat(settings.rehearsal, 0)
            batcher, made = self._made_up(plan.step, chosen, own["context"])
            contexts = np.concatenate([contexts, asked])
            questions = np.concatenate([questions, made])
            groups = np.concatenate([groups, np.arange(rehearsed.start, rehearsed.stop)])
        batch = batcher.batch(contexts, questions, fixed_rows)
        rows = len(batch.questions)
        answers = pad_rows(own["answer"][: len(chosen)], rows, fill=-1)
        targets = self._targets(chosen, own["context"][: len(chosen)], batch.contexts.shape[1])
        soft, states = (pad_rows(part, rows) for part in targets)
        if rehearsing and self._first_weights:
            old = batcher.batch(asked, made, fixed * own_rows * settings.rehearsal)
            kept = soft_labels_of(*self._first_weights.logits(old))[: len(made)]
            soft[rehearsed, :, : kept.shape[-1]] = kept
        groups = pad_rows(groups, rows, fill=-1).astype(np.int32)
        return batch, Labels(answers, groups, soft, states)

    def _made_up(
        self, step: int, chosen: np.ndarray, contexts: np.ndarray
    ) -> tuple[Batcher, np.ndarray]:
        """Questions to rehearse: a batcher that has their tokens, and their ranges in it."""
        made = [
            self._cloze.about(
                context, np.random.default_rng([self._settings.seed, step, example, n])
            )
            for example, context in zip(chosen, contexts, strict=True)
            for n in range(self._settings.rehearsal)
        ]
        lengths = np.array(list(map(len, made)))
        firsts = len(self._data.corpus.tokens) + lengths.cumsum() - lengths
        return self._batcher.with_tokens(np.concatenate(made)), np.stack([firsts, lengths], 1)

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
