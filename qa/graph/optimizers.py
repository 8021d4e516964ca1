"""From gradients to new weights: clipping, Adam or Adamax, weight decay and a moving average."""

from collections.abc import Mapping

import tensorflow.compat.v1 as tf

from qa.checkpoints import AVERAGE, FIRST_MOMENT, SECOND_MOMENT
from qa.config import Settings

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8


def _adam(step: tf.Tensor, **inputs: tf.Tensor) -> tf.Operation:
    return tf.raw_ops.ResourceApplyAdam(
        beta1_power=BETA_1**step, beta2_power=BETA_2**step, **inputs
    )


def _adamax(step: tf.Tensor, **inputs: tf.Tensor) -> tf.Operation:
    return tf.raw_ops.ResourceApplyAdaMax(beta1_power=BETA_1**step, **inputs)


OPTIMIZERS = {"adam": _adam, "adamax": _adamax}


def update(
    variables: Mapping[str, tf.Variable],
    gradients: Mapping[str, tf.Tensor],
    step: tf.Tensor,
    learning_rate: tf.Tensor,
    settings: Settings,
) -> tuple[tf.Operation, tf.Tensor]:
    """The update for `step`, counted from 1, and the gradients' norm before clipping."""
    step = tf.cast(step, tf.float32)
    clipped, norm = tf.clip_by_global_norm(list(gradients.values()), settings.clip_norm)
    # The first steps weigh more in the average, so that it soon forgets where it began.
    averaging_rate = tf.maximum(1 - settings.average_decay, 10 / (9 + step))
    updates = []
    for name, gradient in zip(gradients, clipped, strict=True):
        weight = variables[name]
        done = OPTIMIZERS[settings.optimizer](
            step,
            var=weight.handle,
            m=variables[FIRST_MOMENT + name].handle,
            v=variables[SECOND_MOMENT + name].handle,
            lr=learning_rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=gradient,
        )
        if settings.weight_decay and weight.shape.rank > 1:
            done = _move(weight, None, learning_rate * settings.weight_decay, after=done)
        if settings.average_decay:
            done = _move(variables[AVERAGE + name], weight, averaging_rate, after=done)
        updates.append(done)
    return tf.group(updates), norm


def _move(
    variable: tf.Variable, target: tf.Variable | None, rate: tf.Tensor, after: tf.Operation
) -> tf.Operation:
    """variable += rate (target - variable), where no target means zero."""
    with tf.control_dependencies([after]):
        gap = variable.read_value() - (0.0 if target is None else target.read_value())
        return tf.raw_ops.AssignSubVariableOp(resource=variable.handle, value=rate * gap)
