"""Sessions, devices and the training loop. Importing this loads TensorFlow, quietly."""

import os
import sys

from qa.runtime.process import environment, muted_stderr

if "tensorflow" not in sys.modules:
    with (
        environment(TF_CPP_MIN_LOG_LEVEL=os.environ.get("TF_CPP_MIN_LOG_LEVEL", "3")),
        muted_stderr(),
    ):
        import tensorflow  # noqa: F401
