"""qa evaluate"""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_dataset_flags, add_settings, add_switch, given_settings
from qa.cli.outputs import add_overwrite, check_output
from qa.config import ANSWERING_SETTINGS
from qa.datasets.example import Example
from qa.datasets.labels import scorable
from qa.datasets.predictions import read_predictions
from qa.datasets.reading import read_examples
from qa.errors import QAError
from qa.files import write_json
from qa.metrics import official_scores
from qa.text.decoding import display_name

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
    add_dataset_flags(parser)
    add_switch(
        parser, "truncate", "Cut contexts to 300 tokens and questions to 30, as the paper does."
    )
    add_settings(parser, ANSWERING_SETTINGS)


def run(flags: Namespace) -> None:
    for_a_run = flags.dataset or flags.predictions_out or flags.truncate or given_settings(flags)
    if flags.ckpt is not None and not flags.files:
        examples, predictions = _predict(flags)
    elif flags.ckpt is None and len(flags.files) == 2 and not for_a_run:
        examples, predictions = _read(flags)
    else:
        raise QAError("give either --ckpt [RUN] with its flags, or two files: DATASET PREDICTIONS")
    print(json.dumps(official_scores(examples, predictions)))


def _read(flags: Namespace) -> tuple[list[Example], dict[str, str]]:
    dataset = flags.files[0]
    asked = read_examples(dataset, flags.columns, labelled=True)
    predictions = read_predictions(flags.files[1])
    ids = {example.id for example in asked}
    for key in [key for key in predictions if key not in ids and f"{key}.0" in ids]:
        predictions.setdefault(f"{key}.0", predictions.pop(key))  # pandas writes 7 as 7.0
    examples = scorable(asked, display_name(dataset), flags.skip_blank)
    missing = sum(example.id not in predictions for example in examples)
    extra = len(predictions.keys() - ids)
    if missing or extra:
        notice = "%d questions have no prediction and score 0; %d predictions have no question."
        logger.warning(notice, missing, extra)
    return examples, predictions


def _predict(flags: Namespace) -> tuple[list[Example], dict[str, str]]:
    from qa.runs.folders import TrainedRun, default_run

    trained = TrainedRun(default_run() if flags.ckpt is True else flags.ckpt)
    if flags.dataset:
        name = display_name(flags.dataset)
        asked = read_examples(flags.dataset, flags.columns, labelled=True)
    else:
        name, asked = trained.run.dev_examples()
    examples = scorable(asked, name, flags.skip_blank)
    if flags.predictions_out:
        inputs = [flags.dataset or trained.run.dev, *trained.files()]
        check_output(flags.predictions_out, [e.id for e in asked], inputs, flags.overwrite)
    from qa.reader import Reader

    with Reader(trained, **given_settings(flags)) as reader:
        logger.info(
            "Scoring %s on %s: %s questions.", trained.checkpoint, name, f"{len(examples):,}"
        )
        predictions = reader.predict(asked if flags.predictions_out else examples, flags.truncate)
    if flags.predictions_out:
        write_json(flags.predictions_out, predictions)
    return examples, predictions
