"""qa evaluate"""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from qa.cli.flags import add_settings, add_switch, given_settings
from qa.cli.outputs import add_overwrite, check_output
from qa.config import ANSWERING_SETTINGS
from qa.datasets.example import Example
from qa.datasets.reading import read_examples, read_predictions
from qa.errors import QAError
from qa.files import write_json
from qa.metrics import score

logger = logging.getLogger(__name__)


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        type=Path,
        nargs="*",
        metavar="DATASET PREDICTIONS",
        help="Score a predictions file.",
    )
    add(
        "--ckpt",
        nargs="?",
        const=True,
        metavar="RUN",
        help="Score a run folder, a checkpoint or `bundled`. Bare: the default preset's run, "
        "else the newest under runs/.",
    )
    add("--dataset", type=Path, help="Default: the dev file that was given to preprocessing.")
    add("--predictions_out", type=Path, help="Also write the answers here.")
    add_overwrite(parser)
    add_switch(
        parser, "truncate", "Cut contexts to 300 tokens and questions to 30, as the paper does."
    )
    add_settings(parser, ANSWERING_SETTINGS)


def run(flags: Namespace) -> None:
    for_a_run = flags.dataset or flags.predictions_out or flags.truncate or given_settings(flags)
    if flags.ckpt is not None and not flags.files:
        examples, predictions = _predict(flags)
    elif flags.ckpt is None and len(flags.files) == 2 and not for_a_run:
        examples, predictions = _labelled(flags.files[0]), read_predictions(flags.files[1])
        ids = {example.id for example in examples}
        missing, extra = len(ids - predictions.keys()), len(predictions.keys() - ids)
        if missing or extra:
            notice = "%d questions have no prediction and score 0; %d predictions have no question."
            logger.warning(notice, missing, extra)
    else:
        raise QAError("give either --ckpt [RUN] with its flags, or two files: DATASET PREDICTIONS")
    print(json.dumps(score(examples, predictions)))


def _labelled(path: Path) -> list[Example]:
    examples = read_examples(path)
    if unlabelled := [example.id for example in examples if example.answers is None]:
        raise QAError(f"{path}: question {unlabelled[0]!r} has no answer to score against")
    return examples


def _predict(flags: Namespace) -> tuple[Sequence[Example], dict[str, str]]:
    from qa.runs.folders import TrainedRun, default_run

    trained = TrainedRun(default_run() if flags.ckpt is True else flags.ckpt)
    if not flags.dataset and not trained.run.dev.exists():
        raise QAError(f"{trained.run.folder} has no dev file: name one with --dataset")
    examples = _labelled(dataset := flags.dataset or trained.run.dev)
    if flags.predictions_out:
        ids = [example.id for example in examples]
        check_output(flags.predictions_out, ids, [dataset, *trained.files()], flags.overwrite)
    from qa.reader import Reader

    with Reader(trained, **given_settings(flags)) as reader:
        predictions = reader.predict(examples, flags.truncate)
    if flags.predictions_out:
        write_json(flags.predictions_out, predictions)
    return examples, predictions
