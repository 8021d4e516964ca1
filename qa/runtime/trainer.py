"""The training graph and its session."""

from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from qa.checkpoints import Arrays
from qa.config import Settings
from qa.data.epochs import TrainingBatches
from qa.graph.model import batch_placeholders, label_placeholders
from qa.graph.training_step import step_placeholders, training_step
from qa.runtime.devices import Devices
from qa.runtime.sessions import building, feeds


class Trainer:
    """`state` holds the weights and what the optimizer keeps beside them."""

    def __init__(
        self, state: Arrays, settings: Settings, vector_width: int, devices: Devices
    ) -> None:
        self._devices = devices
        with building(devices.portable) as graph:
            strategy = devices.strategy()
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
                    variables, batch, labels, self._step_inputs, settings, devices.xla
                )

            steps = strategy.experimental_local_results(strategy.run(replica_step))
            self._step = [step.update for step in steps], steps[0].loss, steps[0].gradient_norm
            self._state = {name: variable.read_value() for name, variable in variables.items()}
            given = {name: tf.placeholder(tf.float32, value.shape) for name, value in state.items()}
            assign = tf.group([variables[name].assign(given[name]) for name in state])
        self._session = devices.open(graph)
        self._session.run(assign, {given[name]: state[name] for name in state})

    def step(self, number: int, batches: TrainingBatches) -> tuple[float, float]:
        """Take a step. Returns its loss and its gradient's norm."""
        plan, devices = batches.plan(number), self._devices
        values = feeds(
            self._step_inputs, (number, batches.learning_rate(number), len(plan.examples))
        )
        for replica, placeholders in enumerate(self._replica_inputs, devices.first_replica):
            batch, labels = batches.arrays(plan, replica, devices.replicas, devices.xla)
            values |= feeds(placeholders, (*batch, *labels))
        _, loss, norm = self._session.run(self._step, values)
        return float(loss), float(norm)

    def state(self) -> Arrays:
        """A copy: an array that a session returns can share memory with its variable."""
        return {name: np.array(value) for name, value in self._session.run(self._state).items()}

    def close(self) -> None:
        self._session.close()
