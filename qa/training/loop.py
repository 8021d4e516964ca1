"""The session loop."""

import logging
import math
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from statistics import fmean

import numpy as np
from tqdm import tqdm

from qa.backends.session import SessionBackend
from qa.errors import QAError
from qa.files import damage_as_error, write_json
from qa.graph.model import weight_shapes
from qa.runs.checkpoints import (
    Arrays,
    answering_weights,
    initial_weights,
    read_checkpoint,
    training_state,
    weight_names,
)
from qa.training.devices import Devices, Setback
from qa.training.epochs import TrainingBatches
from qa.training.job import TrainingJob
from qa.training.journal import Journal, Progress
from qa.training.session import TrainingSession
from qa.training.validation import validate
from qa.vectors.stored import Vectors, load_vectors

logger = logging.getLogger(__name__)

LOG_EVERY_STEPS = 100
SAVE_EVERY_SECONDS = 120


def train(job: TrainingJob, devices: Devices) -> Progress:
    """Train up to the job's last step, from the run's latest checkpoint if it has one."""
    try:
        return _train(job, devices)
    except Setback as setback:
        raise QAError(f"{setback}.\n{job.how_to_retry(setback.remedy)}") from setback


def _train(job: TrainingJob, devices: Devices) -> Progress:
    vectors = load_vectors(job.vectors)
    state, progress = starting_point(job, vectors.width)
    logger.info("Training on %s; validating on %s.", devices.description, job.validated_on)
    if progress.step:
        logger.info("Resuming %s after step %d.", job.run.folder, progress.step)
    with ExitStack() as stack:
        session = stack.enter_context(
            closing(TrainingSession(state, job.settings, vectors.width, devices))
        )
        first_weights = job.init_from.weights if job.init_from else answering_weights(state)
        backend = stack.enter_context(
            closing(SessionBackend(first_weights, job.settings, vectors.width))
        )
        batches = TrainingBatches(job.data, vectors, job.settings, backend)
        progress.step = session.join_workers(progress.step, job.checksum())
        if not job.is_chief:
            while progress.step < job.last_step:
                progress.step += 1
                session.step(progress.step, batches)
        elif progress.step < job.last_step:
            journal = stack.enter_context(closing(Journal(job.run, progress)))
            _Loop(job, vectors, batches, session, backend, journal).run()
    return progress


def starting_point(job: TrainingJob, vector_width: int) -> tuple[Arrays, Progress]:
    if job.is_chief and job.run.latest.exists():
        state, record = read_checkpoint(job.run.latest)
        with damage_as_error(job.run.latest):
            return state, Progress(**record)
    if job.init_from:
        weights = job.init_from.weights
    else:
        weights = initial_weights(weight_shapes(job.settings, vector_width), job.settings.seed)
    return training_state(weights, job.settings), Progress()


@contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Note a first Ctrl-C or SIGTERM, so that the step can finish and be saved. A second stops."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Loop:
    def __init__(
        self,
        job: TrainingJob,
        vectors: Vectors,
        batches: TrainingBatches,
        session: TrainingSession,
        backend: SessionBackend,
        journal: Journal,
    ) -> None:
        self._job, self._vectors, self._batches = job, vectors, batches
        self._session, self._journal, self._progress = session, journal, journal.progress
        self._backend = backend
        self._start = time.monotonic(), self._progress.step

    def run(self) -> None:
        progress, last = self._progress, self._job.last_step
        bar = tqdm(total=last, initial=progress.step, unit="step", smoothing=0.02, disable=None)
        with bar, _deferred_signals() as signals:
            if self._job.init_from and not progress.history:  # The first weights compete too.
                self._validate()
                self._start = time.monotonic(), progress.step
            while progress.step < last and not signals:
                self._step()
                self._advance(bar)
                if progress.step % LOG_EVERY_STEPS == 0 or progress.step == last:
                    self._log_loss(aloud=bar.disable)
                epoch_ended = progress.step % self._batches.steps_per_epoch == 0
                if epoch_ended or progress.step == last:
                    self._validate()
                    if self._epoch == self._job.settings.cropped_epochs:  # The pace drops here.
                        self._start = time.monotonic(), progress.step
                overdue = time.monotonic() - self._journal.saved_at > SAVE_EVERY_SECONDS
                if (epoch_ended or overdue) and progress.step < last:
                    self._journal.save_latest(self._finite_state())
            self._journal.save_latest(self._finite_state())
        if progress.step < last:
            logger.info("Saved at step %d. Run the same command to go on.", progress.step)
            raise KeyboardInterrupt

    @property
    def _epoch(self) -> int:
        return math.ceil(self._progress.step / self._batches.steps_per_epoch)

    def _step(self) -> None:
        progress = self._progress
        loss, gradient_norm = self._session.step(progress.step + 1, self._batches)
        if progress.step % LOG_EVERY_STEPS == 0:
            progress.losses.clear()
        progress.step += 1
        progress.losses.append(loss)
        self._check_finite(loss + gradient_norm)

    def _advance(self, bar: tqdm) -> None:
        loss = fmean(self._progress.losses)
        speed = (bar.format_dict["rate"] or 0) * self._job.settings.batch_size
        bar.set_description(f"epoch {self._epoch}", refresh=False)
        bar.set_postfix_str(f"loss {loss:.3f}, {speed:.0f} examples/s", refresh=False)
        bar.update()

    def _check_finite(self, figure: float) -> None:
        if not math.isfinite(figure):
            cause = f"the loss or the weights turned NaN or infinite at step {self._progress.step}"
            raise Setback(cause, "a lower --learning_rate")

    def _finite_state(self) -> Arrays:
        state = self._session.state()
        self._check_finite(_parameter_norm(state))
        return state

    def _log_loss(self, aloud: bool) -> None:
        loss, step, last = fmean(self._progress.losses), self._progress.step, self._job.last_step
        self._check_finite(norm := _parameter_norm(self._session.state()))
        self._journal.log(self._epoch, loss=loss, parameter_norm=norm)
        if aloud:  # There is no terminal for the bar.
            began, first_step = self._start
            pace = (time.monotonic() - began) / (step - first_step) or math.inf
            speed, left = (
                self._job.settings.batch_size / pace,
                tqdm.format_interval(pace * (last - step)),
            )
            logger.info(
                "step %d/%d: loss %.3f, %.0f examples/s, %s left", step, last, loss, speed, left
            )

    def _validate(self) -> None:
        state, job = self._finite_state(), self._job
        backend = self._backend.with_weights(answering_weights(state))
        figures, analysis = validate(backend, job.settings, self._vectors, job.sample, job.held_out)
        epochs, rest = divmod(self._progress.step, self._batches.steps_per_epoch)
        done = round(epochs + rest / self._batches.steps_per_epoch, 3) if rest else epochs
        self._journal.log(done, **figures)
        line = "epoch %g: F1 / EM %.1f / %.1f on a training sample, %.1f / %.1f on validation"
        logger.info(line, done, *figures.values())
        if figures["validation_f1"] > self._progress.best_f1:
            self._journal.save_best(state, figures["validation_f1"])
            write_json(job.run.analysis, analysis, indent=None)


def _parameter_norm(state: Arrays) -> float:
    with np.errstate(over="ignore"):
        return math.sqrt(sum(np.square(state[name]).sum() for name in weight_names(state)))
