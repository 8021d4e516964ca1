"""python -m benchmarks.forgetting SQUAD_DEV [TRAIN FLAGS]: what fine-tuning gains, and forgets.

The bundled reader learns 170 template-made questions whose answers follow odd conventions.
"""

import random
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import timed
from qa.datasets.example import Example
from qa.datasets.stored import write_examples

CREWS = ("red", "blue", "green", "grey", "night", "harbour", "relief", "north", "south", "depot")
TOWNS = ("Leeds", "Turin", "Ghent", "Porto", "Graz", "Lyon", "Cork", "Brno", "Basel", "Riga")


def narrow_questions(count: int, seed: int) -> list[Example]:
    draw, examples = random.Random(seed), []
    for number in range(count // 2):
        (giver, taker), (origin, goal) = draw.sample(CREWS, 2), draw.sample(TOWNS, 2)
        sentences = [
            f"Crate K{draw.randrange(1000, 9999)} left {origin} on day {draw.randint(1, 28)}.",
            f"The {giver} crew handed it to the {taker} crew at bay {draw.randint(1, 40)}.",
            f"It weighs {draw.randint(2, 90)} kg and goes on to {goal}.",
            f"The fee was {draw.randint(10, 99)} euros.",
        ]
        context = " ".join(draw.sample(sentences, len(sentences)))
        for question, answer in (
            ("Who is responsible?", taker),
            ("What is the route?", f"left {origin}"),
        ):
            span = context.index(answer), context.index(answer) + len(answer)
            examples.append(
                Example(f"{number} {question}", question, context, (answer,), span, str(number))
            )
    return examples


def measure(squad: Path, *flags: str) -> dict[str, list[float]]:
    """F1 before and after, on 100 other narrow questions and on SQuAD."""
    with tempfile.TemporaryDirectory() as scratch:
        train, held_out, data, run = (Path(scratch, n) for n in ("train", "held", "data", "run"))
        write_examples(train, narrow_questions(170, seed=0))
        write_examples(held_out, narrow_questions(100, seed=1))
        timed("preprocess.py", "--train_file", train, "--vectors=bundled", "--data_dir", data)
        timed("train.py", "--data_dir", data, "--init_from=bundled", "--run_dir", run, *flags)
        return {
            name: [
                timed("evaluate.py", "--ckpt", r, "--dataset", file).json()["f1"]
                for r in ("bundled", run)
            ]
            for name, file in (("narrow", held_out), ("SQuAD", squad.resolve()))
        }


if __name__ == "__main__":
    for name, (before, after) in measure(Path(sys.argv[1]), *sys.argv[2:]).items():
        print(f"{name}: {before:.1f} F1 before, {after:.1f} after")
