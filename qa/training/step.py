"""One training step, on one device or on each replica of a tf.distribute strategy."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from qa.backends.startup import tf
from qa.config import Settings
from qa.graph.loops import compiled
from qa.graph.mode import Mode
from qa.graph.model import read
from qa.runs.checkpoints import weight_names
from qa.text.batches import Batch, Labels
from qa.training.optimizers import update


class StepInputs(NamedTuple):
    number: Any  # counted from 1
    learning_rate: Any
    questions: Any  # in the whole batch, over all replicas


class Step(NamedTuple):
    update: tf.Operation
    loss: tf.Tensor  # the mean over questions
    gradient_norm: tf.Tensor


def step_placeholders() -> StepInputs:
    return StepInputs(
        tf.placeholder(tf.int32, [], "step"),
        tf.placeholder(tf.float32, [], "learning_rate"),
        tf.placeholder(tf.float32, [], "question_count"),
    )


def sum_over_replicas(shares: list[tf.Tensor]) -> list[tf.Tensor]:
    def total(strategy: Any, values: list[Any]) -> list[Any]:
        return strategy.extended.batch_reduce_to("sum", [(value, value) for value in values])

    replicas = tf.distribute.get_replica_context()
    return replicas.merge_call(total, [shares]) if replicas.num_replicas_in_sync > 1 else shares


def training_step(
    variables: Mapping[str, tf.Variable],
    batch: Batch,
    labels: Labels,
    step: StepInputs,
    settings: Settings,
    portable: bool,
    xla: bool,
) -> Step:
    """Replicas sum their shares of the loss and of its gradients; then the sum is clipped."""
    replicas, names = tf.distribute.get_replica_context(), weight_names(variables)
    number, replica = (
        tf.cast(x, tf.int64) for x in (step.number, replicas.replica_id_in_sync_group)
    )

    def share(weights: Any, batch: Batch, labels: Labels, seed: Any, questions: Any) -> Any:
        mode = Mode.training(settings, seed, portable)
        loss = read(lambda name, _: weights[name], batch, settings, mode).loss(labels) / questions
        return [loss, *map(tf.convert_to_tensor, tf.gradients(loss, [weights[n] for n in names]))]

    weights = {name: variables[name].read_value() for name in names}
    seed = (settings.seed << 32) + number * 256 + replica
    shares = compiled(share, xla)(weights, batch, labels, seed, step.questions)
    loss, *sums = sum_over_replicas(shares)
    gradients = dict(zip(names, sums, strict=True))
    done, norm = update(variables, gradients, step.number, step.learning_rate, settings)
    return Step(done, loss, norm)
