"""Loads TensorFlow, quietly. All modules outside `qa.graph` take `tf` from here."""

import ctypes
import os

from qa.backends.process import environment


def _may_have_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


# TensorFlow reads these once, as it loads.
_DEFAULTS = {
    # Its warnings say why a GPU goes unused. With no driver, it logs that as an error every time.
    "TF_CPP_MIN_LOG_LEVEL": "1" if _may_have_gpu() else "3",
    # Setting up a oneDNN kernel costs more than the small products in these loops do.
    "TF_ENABLE_ONEDNN_OPTS": "0",
}

with environment(**{name: os.environ.get(name, value) for name, value in _DEFAULTS.items()}):
    import tensorflow.compat.v1 as tf

__all__ = ["tf"]
