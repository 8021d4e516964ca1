"""What a graph is built for. Weights and equations are the same in every mode."""

from typing import NamedTuple

import tensorflow.compat.v1 as tf

from qa.config import Settings
from qa.graph.layers import Dropout
from qa.graph.loops import Directions


class Mode(NamedTuple):
    """`portable` is for XLA and for replicas; without it, a graph is tuned to one CPU."""

    dropout: Dropout
    directions: Directions
    differentiable: bool  # If not, loops keep no tape, and rows with one context share work on it.

    @classmethod
    def training(cls, settings: Settings, seed: tf.Tensor, portable: bool) -> "Mode":
        directions = Directions.TOGETHER if portable else Directions.APART
        return cls(Dropout(settings, seed), directions, differentiable=True)

    @classmethod
    def answering(cls, settings: Settings, portable: bool) -> "Mode":
        directions = Directions.TOGETHER if portable else Directions.TOGETHER_IF_LONE
        return cls(Dropout(settings, seed=None), directions, differentiable=False)
