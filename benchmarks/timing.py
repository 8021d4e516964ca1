"""Timing a command, in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]


class Timed(NamedTuple):
    seconds: float
    peak_gb: float
    output: str

    def json(self) -> Any:
        return json.loads(self.output.splitlines()[-1])


def timed(*arguments: object, python: str = sys.executable) -> Timed:
    """Run Python with these arguments, from the checkout."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        command = [python, *map(str, arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        output.seek(0)
        errors.seek(0)
        if status:
            raise RuntimeError(f"{' '.join(command)} failed:\n{errors.read()[-2000:]}")
        unit = 1 if sys.platform == "darwin" else 1024
        return Timed(seconds, usage.ru_maxrss * unit / 1e9, output.read())


def fastest(rounds: int, *arguments: object) -> Timed:
    return min(timed(*arguments) for _ in range(rounds))
