"""What a run writes as it goes: checkpoints, metrics.jsonl and TensorBoard events."""

import json
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from qa.backends.startup import tf
from qa.files import replacing
from qa.runs.checkpoints import Arrays, answering_weights, write_checkpoint
from qa.runs.folders import Run


@dataclass
class Progress:
    """The record in the latest checkpoint: with its arrays, all that resuming needs."""

    step: int = 0
    seconds: float = 0.0
    best_f1: float = -1.0
    losses: list[float] = field(default_factory=list)  # since the last multiple of 100 steps
    history: list[dict[str, Any]] = field(default_factory=list)


class Journal:
    def __init__(self, run: Run, progress: Progress) -> None:
        self._run, self.progress = run, progress
        self._began = time.monotonic() - progress.seconds
        self.saved_at = time.monotonic()
        # Both logs forget whatever a killed run wrote after its last checkpoint.
        self._write_metrics()
        with tf.Graph().as_default():
            self._events = tf.summary.FileWriter(str(run.folder / "events"))
        self._events.add_session_log(tf.SessionLog(status=tf.SessionLog.START), progress.step + 1)

    def log(self, epoch: float, **figures: float) -> None:
        step, seconds = self.progress.step, round(time.monotonic() - self._began, 1)
        self.progress.history.append({"step": step, "epoch": epoch, **figures, "seconds": seconds})
        self._write_metrics()
        values = [tf.Summary.Value(tag=name, simple_value=x) for name, x in figures.items()]
        self._events.add_summary(tf.Summary(value=values), step)
        self._events.flush()

    def _write_metrics(self) -> None:
        with replacing(self._run.metrics) as file:
            file.writelines(json.dumps(line).encode() + b"\n" for line in self.progress.history)

    def save_latest(self, state: Arrays) -> None:
        self.saved_at = time.monotonic()
        self.progress.seconds = self.saved_at - self._began
        write_checkpoint(self._run.latest, state, asdict(self.progress))

    def save_best(self, state: Arrays, f1: float) -> None:
        write_checkpoint(self._run.best, answering_weights(state), {"step": self.progress.step})
        self.progress.best_f1 = f1

    def close(self) -> None:
        self._events.close()
