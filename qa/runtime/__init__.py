"""Sessions, devices and the training loop. Importing this loads TensorFlow, quietly."""

import os
import sys

from qa.runtime.process import environment, muted_stderr

# TensorFlow reads these once, as it loads. Setting up a oneDNN kernel costs more than the small
# products in these loops do.
_DEFAULTS = {"TF_CPP_MIN_LOG_LEVEL": "3", "TF_ENABLE_ONEDNN_OPTS": "0"}

if "tensorflow" not in sys.modules:
    with environment(**{n: os.environ.get(n, v) for n, v in _DEFAULTS.items()}), muted_stderr():
        import tensorflow  # noqa: F401
