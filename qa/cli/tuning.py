"""Process-wide settings that speed training up. Only `qa train` makes them."""

import ctypes
import gc
import os
import sys

# TensorFlow takes these from the environment alone. Products in bfloat16 need oneDNN. All else
# stays in float32, which is more exact and, without the conversions, faster.
_REWRITE = "TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE"
_BFLOAT16_ENVIRONMENT = {
    "TF_ENABLE_ONEDNN_OPTS": "1",
    f"{_REWRITE}_INFERLIST_REMOVE": "Add,AddN,AddV2,Mul,Sub,Sigmoid,SigmoidGrad,Tanh,TanhGrad,"
    "BiasAddGrad,Sum,Softmax,LogSoftmax,Square,Rsqrt,Mean",
    f"{_REWRITE}_CLEARLIST_REMOVE": "Relu,ReluGrad",
}


def tune_for_training(bfloat16: bool) -> None:
    """Call it before TensorFlow loads."""
    if bfloat16:
        os.environ.update(_BFLOAT16_ENVIRONMENT)
    # TensorFlow's modules are many lasting objects, which the collector would keep searching.
    gc.set_threshold(200_000)
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # glibc keeps freed memory: each step would otherwise fault it all in again.
        trim_threshold, top_pad, mmap_max = -1, -2, -4
        for option, value in ((trim_threshold, 1 << 30), (top_pad, 1 << 26), (mmap_max, 0)):
            libc.mallopt(option, value)
