"""A checkpoint is one .npz file: named arrays, and a record in JSON. Nothing is pickled."""

import json
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from qa.config import Settings
from qa.files import open_archive, replacing

Arrays = dict[str, np.ndarray]

# What training keeps beside a weight has the weight's name, after one of these.
_TRAINING = "training/"
FIRST_MOMENT, SECOND_MOMENT, AVERAGE = (_TRAINING + name for name in ("m/", "v/", "average/"))
_RECORD = "record"


def weight_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if not name.startswith(_TRAINING)]


def answering_names(names: Iterable[str]) -> dict[str, str]:
    """For each weight, what answers in its place: its moving average, if it has one."""
    known = dict.fromkeys(names)
    return {n: AVERAGE + n if AVERAGE + n in known else n for n in weight_names(known)}


def answering_weights(arrays: Arrays) -> Arrays:
    return {name: arrays[source] for name, source in answering_names(arrays).items()}


def initial_weights(shapes: Mapping[str, tuple[int, ...]], seed: int) -> Arrays:
    """Glorot-uniform matrices and zero biases. Each follows from the seed and its own name."""
    weights = {}
    for name, shape in shapes.items():
        limit = (6 / sum(shape)) ** 0.5 if len(shape) > 1 else 0.0
        random = np.random.default_rng([seed, zlib.crc32(name.encode())])
        weights[name] = random.uniform(-limit, limit, shape).astype(np.float32)
    return weights


def training_state(weights: Arrays, settings: Settings) -> Arrays:
    """The weights, and what the optimizer keeps beside them before its first step."""
    state = dict(weights)
    for name, weight in weights.items():
        state[FIRST_MOMENT + name] = state[SECOND_MOMENT + name] = np.zeros_like(weight)
        if settings.average_decay:
            state[AVERAGE + name] = weight
    return state


def write_checkpoint(path: Path, arrays: Arrays, record: dict[str, Any]) -> None:
    text = np.frombuffer(json.dumps(record).encode(), np.uint8)
    contents: dict[str, Any] = {**arrays, _RECORD: text}
    with replacing(path) as file:
        np.savez(file, **contents)


def read_record(path: Path) -> dict[str, Any]:
    with open_archive(path) as archive:
        return json.loads(archive[_RECORD].tobytes())


def read_checkpoint(path: Path) -> tuple[Arrays, dict[str, Any]]:
    """The arrays as float32, and the record. The archive's checksums catch damage."""
    with open_archive(path) as archive:
        arrays = {name: archive[name].astype(np.float32) for name in archive if name != _RECORD}
        return arrays, json.loads(archive[_RECORD].tobytes())
