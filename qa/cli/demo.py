"""qa demo"""

import json
import logging
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.answer import as_text
from qa.datasets.reading import read_examples
from qa.metrics import score

logger = logging.getLogger(__name__)

SAMPLE = Path(__file__).resolve().parents[1] / "sample"
SETTINGS = {"hidden_size": 48, "batch_size": 20, "learning_rate": 0.005, "epochs": 8}
SHOWN = 4


def add_flags(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, help="Keep the data and the run in this folder.")


def run(flags: Namespace) -> None:
    from qa.reader import Reader
    from qa.training.devices import Devices
    from qa.training.job import TrainingJob
    from qa.training.loop import train
    from qa.training.preprocessing import preprocess

    logger.info("The sample is model-written, and its word vectors are random.")
    heldout = read_examples(SAMPLE / "heldout.json")
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.out or Path(scratch)
        for line in preprocess(
            read_examples(SAMPLE / "train.json"), heldout, "random", folder / "data"
        ):
            logger.info(line)
        job = TrainingJob(folder / "data", folder / "run", None, None, **SETTINGS)
        with job.holding_run():
            train(job, Devices())
        with Reader.load(folder / "run") as reader:
            for example in heldout[:: len(heldout) // SHOWN + 1]:
                answers = reader.top_answers(example.question, example.context, 1)
                print(
                    example.question,
                    as_text(answers, [example.article], [example.context]),
                    "",
                    sep="\n",
                )
            scores = score(heldout, reader.predict(heldout))
    print(f"On {len(heldout)} held-out questions: {json.dumps(scores)}")
