"""Loading TensorFlow is quiet, but hides no reason for a failure."""

import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, finish, python, start

NOTES = ROOT / "examples/notes.txt"


def test_the_reason_for_an_abort_on_import_is_shown(trained, tmp_path):
    (tmp_path / "tensorflow.py").write_text("import os; os.write(2, b'needs AVX'); os.abort()")
    env = {"PYTHONPATH": f"{tmp_path}:{ROOT}"}
    status, _, err = finish(start("answer", "--ckpt", trained, "--question=Who?", NOTES, env=env))
    assert status and "needs AVX" in err


@pytest.mark.skipif(sys.platform != "linux", reason="TensorFlow uses CUDA on Linux only")
def test_with_a_driver_the_reason_for_an_unused_gpu_is_shown(trained, tmp_path):
    """Any library will do for a driver that loads and does not work."""
    loaded = Path("/proc/self/maps").read_text().split()
    (tmp_path / "libcuda.so.1").symlink_to(next(name for name in loaded if "/libm." in name))
    env = {"LD_LIBRARY_PATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0"}
    status, _, err = finish(start("answer", "--ckpt", trained, "--question=Who?", NOTES, env=env))
    assert status == 0 and "cuInit" in err


def test_threads_that_load_readers_leave_standard_error_alone(trained):
    program = """if True:
        import json, os, sys
        from concurrent.futures import ThreadPoolExecutor
        from qa import Reader
        before, os.dup2 = os.fstat(2), None
        with ThreadPoolExecutor(4) as pool:
            readers = list(pool.map(Reader.load, [sys.argv[1]] * 4))
        print(json.dumps([len(readers), os.path.samestat(before, os.fstat(2))]))
    """
    assert python(program, trained) == [4, True]


def test_memory_growth_is_set_before_a_loop_starts_the_eager_context(trained, tmp_path):
    program = """if True:
        import json, sys
        from pathlib import Path
        from qa.backends.startup import tf
        from qa.backends.export import export
        from qa.runs.folders import TrainedRun
        from tensorflow.python.eager import context
        calls = []
        tf.config.get_visible_devices = lambda kind: ["a GPU"]
        tf.config.experimental.set_memory_growth = lambda *given: calls.append(
            [*given, context.context()._initialized]
        )
        export(TrainedRun(sys.argv[1]), 50, Path(sys.argv[2]))
        print(json.dumps(calls[0]))
    """
    assert python(program, trained, tmp_path) == ["a GPU", True, False]
