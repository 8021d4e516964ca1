"""The `qa` command: picks the subcommand, parses its flags, and turns errors into messages."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from absl.flags import argparse_flags

from qa import __version__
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
    if arguments and arguments[0] == "--version":
        print(f"qa {__version__}")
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
    from tqdm.contrib.logging import logging_redirect_tqdm

    log, notices = logging.getLogger("qa"), logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with logging_redirect_tqdm([log]):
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


def main(*command: str) -> NoReturn:
    # NumPy's products here are small, and its idle threads would spin on TensorFlow's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.getLogger("qa").propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run([*command, *sys.argv[1:]])
    gc.freeze()  # The process is ending: searching TensorFlow's objects once more takes a second.
    sys.exit(status)
