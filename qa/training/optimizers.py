"""From gradients to new weights: clipping, an update rule, weight decay and a moving average."""

from collections.abc import Mapping

from qa.backends.startup import tf
from qa.config import Settings
from qa.runs.checkpoints import AVERAGE, FIRST_MOMENT, SECOND_MOMENT

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
MOMENTUM = 0.95


def _adam(step: tf.Tensor, **inputs: tf.Tensor) -> tf.Operation:
    return tf.raw_ops.ResourceApplyAdam(
        beta1_power=BETA_1**step, beta2_power=BETA_2**step, **inputs
    )


def _adamax(step: tf.Tensor, **inputs: tf.Tensor) -> tf.Operation:
    return tf.raw_ops.ResourceApplyAdaMax(beta1_power=BETA_1**step, **inputs)


def _muon(step: tf.Tensor, **inputs: tf.Tensor) -> tf.Operation:
    """Jordan et al.'s Muon: Nesterov momentum, made orthogonal. Vectors are left to Adam."""
    gradient = inputs["grad"]
    if gradient.shape.rank < 2 or min(gradient.shape) == 1:
        return _adam(step, **inputs)
    momentum = gradient + MOMENTUM * tf.raw_ops.ReadVariableOp(
        resource=inputs["m"], dtype=gradient.dtype
    )
    # At this scale a step is as large as one of Adam's, so the two can share a learning rate.
    rate = 0.2 * max(gradient.shape) ** 0.5 * inputs["lr"]
    change = rate * _orthogonal(gradient + MOMENTUM * momentum)
    return tf.group(
        tf.raw_ops.AssignVariableOp(resource=inputs["m"], value=momentum),
        tf.raw_ops.AssignSubVariableOp(resource=inputs["var"], value=change),
    )


def _orthogonal(matrix: tf.Tensor) -> tf.Tensor:
    """The matrix with its singular values moved near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return tf.transpose(_orthogonal(tf.transpose(matrix)))
    matrix /= tf.norm(matrix) + EPSILON
    for _ in range(5):
        gram = tf.matmul(matrix, matrix, transpose_b=True)
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix


OPTIMIZERS = {"adam": _adam, "adamax": _adamax, "muon": _muon}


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
