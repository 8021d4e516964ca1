"""The `qa` command: picks the subcommand, parses its flags, and turns errors into messages."""

import atexit
import ctypes
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from absl.flags import argparse_flags

from qa.errors import QAError

COMMANDS = {
    "answer": "Answer a question from text files.",
    "predict": "Write an answer for each question of a dataset.",
    "preprocess": "Turn a dataset and word vectors into a data folder.",
    "train": "Train a reader, or resume its training.",
    "evaluate": "Print the official exact match and F1 of a run or a predictions file.",
    "report": "Draw the figures and the error analysis of runs.",
    "table": "Print scored runs beside the paper's Table 1.",
    "export": "Write a run as a SavedModel.",
    "demo": "Train on a small built-in sample, score it and show some answers.",
}


class _Parser(argparse_flags.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see --help)\n")


class _Notices(logging.Handler):
    """Writes to standard error without breaking a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(self.format(record), sys.stderr)


def _overview() -> str:
    lines = [f"  {name:<12}{summary}" for name, summary in COMMANDS.items()]
    return "\n".join(
        ["usage: qa COMMAND [flags]", "", *lines, "", "qa COMMAND --help lists its flags."]
    )


def run(arguments: Sequence[str]) -> int:
    """Run a command line, less the program's name. Returns the exit status."""
    if arguments and arguments[0] in ("-h", "--help", "help"):
        print(_overview())
        return 0
    if not arguments or arguments[0] not in COMMANDS:
        print(_overview(), file=sys.stderr)
        return 2
    name, command = arguments[0], import_module(f"qa.cli.{arguments[0]}")
    parser = _Parser(
        prog=f"qa {name}", description=COMMANDS[name], inherited_absl_flags=None, allow_abbrev=False
    )
    command.add_flags(parser)
    flags = parser.parse_intermixed_args(arguments[1:])
    log, notices = logging.getLogger("qa"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        command.run(flags)
    except QAError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:
        return 141
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(notices)
    return 0


def tune_process() -> None:
    """Process-wide settings, which belong to the commands and never to `import qa`."""
    # NumPy's products here are small, and its idle threads would spin on TensorFlow's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # TensorFlow's modules are many lasting objects, which the collector would keep searching.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # glibc keeps freed memory: each step would otherwise fault it all in again.
        trim_threshold, top_pad, mmap_max = -1, -2, -4
        for option, value in ((trim_threshold, 1 << 30), (top_pad, 1 << 26), (mmap_max, 0)):
            libc.mallopt(option, value)


def main(*command: str) -> NoReturn:
    tune_process()
    logging.getLogger("qa").propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run([*command, *sys.argv[1:]]))
