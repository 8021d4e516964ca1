"""Loads TensorFlow, quietly. All modules outside `qa.graph` take `tf` from here."""

import os

from qa.backends.process import environment, muted_stderr

# TensorFlow reads these once, as it loads. Setting up a oneDNN kernel costs more than the small
# products in these loops do.
_DEFAULTS = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}

with environment(**{n: os.environ.get(n, v) for n, v in _DEFAULTS.items()}), muted_stderr():
    import tensorflow.compat.v1 as tf

__all__ = ["tf"]
