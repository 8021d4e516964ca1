"""The training graph and its session."""

from typing import Any

import numpy as np

from qa.backends.graphs import building, feeds
from qa.backends.startup import tf
from qa.config import Settings
from qa.errors import QAError
from qa.graph.model import batch_placeholders, label_placeholders
from qa.runs.checkpoints import Arrays
from qa.training.devices import Devices
from qa.training.epochs import TrainingBatches
from qa.training.step import step_placeholders, sum_over_replicas, training_step


class TrainingSession:
    """`state` holds the weights and what the optimizer keeps beside them."""

    def __init__(
        self, state: Arrays, settings: Settings, vector_width: int, devices: Devices
    ) -> None:
        self._devices = devices
        with building(devices.portable) as graph:
            strategy = devices.strategy()
            if devices.cluster:
                self._share_figures = _sum_over_replicas(
                    strategy, [2, devices.cluster.size], tf.int64
                )
                size = sum(value.size for value in state.values())
                self._share_state = _sum_over_replicas(strategy, [size], tf.float32)
            with strategy.scope():
                variables = {
                    name: tf.Variable(tf.zeros(value.shape), name=name, use_resource=True)
                    for name, value in state.items()
                }
            self._step_inputs = step_placeholders()
            self._replica_inputs: list[tuple[tf.Tensor, ...]] = []

            def replica_step() -> Any:
                batch, labels = batch_placeholders(vector_width), label_placeholders()
                self._replica_inputs.append((*batch, *labels))
                return training_step(
                    variables,
                    batch,
                    labels,
                    self._step_inputs,
                    settings,
                    devices.portable,
                    devices.xla,
                )

            steps = strategy.experimental_local_results(strategy.run(replica_step))
            self._step = [step.update for step in steps], steps[0].loss, steps[0].gradient_norm
            self._state = {name: variable.read_value() for name, variable in variables.items()}
            self._given = {n: tf.placeholder(tf.float32, value.shape) for n, value in state.items()}
            self._assign = tf.group([variables[name].assign(self._given[name]) for name in state])
        self._session = devices.open(graph)
        self._load(state)

    def _run(self, fetches: Any, values: Any = None) -> Any:
        return self._devices.run(self._session, fetches, values)

    def _load(self, state: Arrays) -> None:
        self._run(self._assign, {self._given[name]: state[name].copy() for name in state})

    def join_workers(self, step: int, job_checksum: int) -> int:
        """Take the chief's state and return its step, so that no disk need be shared."""
        cluster = self._devices.cluster
        if not cluster:
            return step
        figures = np.zeros((2, cluster.size), np.int64)
        figures[:, cluster.index] = step, job_checksum
        given, total = self._share_figures
        steps, checksums = self._run(total, {given: figures})[0]
        if (checksums != job_checksum).any():
            raise QAError(
                "the workers differ in their settings or data: give each the same command"
            )
        state = dict(sorted(self.state().items()))
        flat = np.concatenate(list(state.values()), axis=None) * (cluster.index == 0)
        given, total = self._share_state
        ends = np.cumsum([value.size for value in state.values()])
        parts = np.split(self._run(total, {given: flat})[0], ends[:-1])
        self._load({n: part.reshape(state[n].shape) for n, part in zip(state, parts, strict=True)})
        return int(steps[0])

    def step(self, number: int, batches: TrainingBatches) -> tuple[float, float]:
        """Take a step. Returns its loss and its gradient's norm."""
        plan, devices = batches.plan(number), self._devices
        values = feeds(
            self._step_inputs, (number, batches.learning_rate(number), len(plan.examples))
        )
        for replica, placeholders in enumerate(self._replica_inputs, devices.first_replica):
            batch, labels = batches.arrays(plan, replica, devices.replicas, devices.xla)
            values |= feeds(placeholders, (*batch, *labels))
        _, loss, norm = self._run(self._step, values)
        return float(loss), float(norm)

    def state(self) -> Arrays:
        """A copy: an array that a session returns can share memory with its variable."""
        return {name: np.array(value) for name, value in self._run(self._state).items()}

    def close(self) -> None:
        # Closing would wait for a step that a dead worker has left unfinished.
        if not self._devices.cluster:
            self._session.close()


def _sum_over_replicas(strategy: Any, shape: list[int], dtype: tf.DType) -> tuple[tf.Tensor, Any]:
    """A placeholder, and the sum of what all workers feed it, once on each local replica."""
    given = tf.placeholder(dtype, shape)
    copies = len(strategy.extended.worker_devices)

    def share() -> tf.Tensor:
        context = tf.distribute.get_replica_context()
        is_first = tf.equal(context.replica_id_in_sync_group % copies, 0)
        return sum_over_replicas([given * tf.cast(is_first, dtype)])[0]

    return given, strategy.experimental_local_results(strategy.run(share))
