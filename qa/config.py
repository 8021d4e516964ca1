"""Every setting of a reader, and the presets: named values of those settings."""

import math
import re
from dataclasses import dataclass, field, fields, replace
from typing import Any

from qa.errors import QAError

# Distillation: the temperature of soft labels; a hint's width, and the int8 value that means 1.
TEMPERATURE = 2.0
HINT_WIDTH, HINT_UNIT = 128, 24

_FUSION_LAYERS = re.compile(r"((question,|self,|question,self,)lstm,)+")


def _setting(default: Any, meaning: str, **rule: Any) -> Any:
    """A field with its help text and its rule: `choices`, or `least`, `above` and `most`."""
    return field(default=default, metadata={"help": meaning, **rule})


def _keep(default: float, place: str) -> Any:
    return _setting(default, f"Share of units that dropout keeps {place}.", above=0, most=1)


@dataclass(frozen=True)
class Settings:
    """The defaults are Blaine & Sur's best model."""

    # The graph: inputs x encoder x matcher x decoder.
    inputs: str = _setting(
        "vectors",
        "What a token is: its word vector, or that with characters and match features.",
        choices=("vectors", "features"),
    )
    encoder: str = _setting("lstm", "The preprocessing layer.", choices=("lstm", "bilstm"))
    matcher: str = _setting(
        "match-lstm",
        "How the context is read in the light of the question.",
        choices=("match-lstm", "coattention", "fusion"),
    )
    decoder: str = _setting(
        "boundary",
        "How the answer is pointed out.",
        choices=(
            "boundary",
            "sequence",
            "feed-forward",
            "tied-feed-forward",
            "highway-maxout",
            "bilinear",
        ),
    )
    hidden_size: int = _setting(150, "Size l of each LSTM's state.", least=1, most=4096)
    tie_directions: bool = _setting(False, "Both match-LSTM directions share one LSTM.")
    fusion_layers: str = _setting(
        "question,lstm,self,lstm",
        "The fusion matcher: each lstm reads attention to the question, to self, or to both.",
    )
    maxout_pool: int = _setting(4, "Pool size of the highway-maxout decoder.", least=1, most=64)

    # Regularization.
    keep_prob: float = _keep(0.8, "in the matcher's output, H^r")
    vector_keep_prob: float = _keep(1.0, "in the word vectors")
    hidden_keep_prob: float = _keep(1.0, "on every other non-recurrent connection")
    locked_dropout: bool = _setting(False, "Use one dropout mask for all time steps.")
    weight_decay: float = _setting(
        0.0, "Each step shrinks matrices by this times the learning rate.", least=0
    )
    average_decay: float = _setting(
        0.0, "Answer with a moving average of the weights; 0 is off.", least=0, most=0.99999
    )

    # Training.
    optimizer: str = _setting("adam", "The update rule.", choices=("adam", "adamax", "muon"))
    learning_rate: float = _setting(0.001, "Learning rate of the first epoch.", above=0)
    learning_rate_decay: float = _setting(
        1.0, "Multiplies the learning rate after each epoch.", above=0, most=1
    )
    clip_norm: float = _setting(10.0, "Gradients are clipped to this global norm.", above=0)
    batch_size: int = _setting(50, "Questions in a step, over all devices.", least=1)
    epochs: int = _setting(10, "Passes over the training set.", least=1)
    cropped_epochs: int = _setting(
        0, "In this many first epochs, read only a crop of context around each answer.", least=0
    )
    crop_tokens: int = _setting(64, "The length of such a crop.", least=1)
    max_steps: int = _setting(0, "Stop after this many steps in all; 0 is no limit.", least=0)
    seed: int = _setting(0, "Seeds weights, batches and dropout.", least=0, most=2**31 - 1)
    rivals: float = _setting(
        0.0,
        "Share of questions with a hard negative: another paragraph of their article.",
        least=0,
        most=1,
    )
    teacher_weight: float = _setting(
        0.0, "Weight of a teacher's soft labels, where the data has them.", least=0, most=1
    )
    hint_weight: float = _setting(
        0.0, "Weight of predicting a teacher's hints, where the data has them.", least=0
    )
    rehearsal: int = _setting(
        0,
        "When fine-tuning: made-up questions for each labelled one, which keep their old answers.",
        least=0,
        most=8,
    )

    # Answering. These can change without retraining.
    search: str = _setting(
        "joint",
        "Take the best span, or the best start and then its best end.",
        choices=("joint", "greedy"),
    )
    max_answer_tokens: int = _setting(15, "The longest answer.", least=1, most=300)
    length_penalty: float = _setting(0.0, "Taken from a span's logit for each extra token.")
    passages: int = _setting(
        12, "Passages of a long document to read, best BM25 first; 0 reads all.", least=0
    )
    # Training turns each of these off where its examples often go against it.
    supply_mark: bool = _setting(True, "Read a question that has no question mark with one.")
    lower_capitals: bool = _setting(True, "Read text that is wholly in capitals in lower case.")
    whole_units: bool = _setting(True, "Never cut a URL, an address, a path or a signed number.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = getattr(self, setting.name)
            if expected := _broken_rule(value, type(setting.default), dict(setting.metadata)):
                raise QAError(f"{setting.name} must be {expected}, not {value!r}")
        layers = self.fusion_layers
        if "question" not in layers or not _FUSION_LAYERS.fullmatch(f"{layers},"):
            raise QAError(
                "fusion_layers must hold question, and be made of the groups "
                f"'question,lstm', 'self,lstm' and 'question,self,lstm', not {layers!r}"
            )
        if self.decoder == "sequence" and (self.rivals or self.teacher_weight or self.rehearsal):
            raise QAError("the sequence decoder needs rivals, teacher_weight and rehearsal to be 0")

    @property
    def reads_spelling(self) -> bool:
        return self.inputs == "features"

    def for_fine_tuning(self) -> "Settings":
        """The same model, with a schedule for a few hundred or thousand examples."""
        schedule: dict[str, Any] = {"learning_rate": 0.001, "learning_rate_decay": 0.9}
        schedule["rehearsal"] = 0 if self.decoder == "sequence" else 2
        return replace(self, **schedule, batch_size=16, epochs=10, cropped_epochs=0, max_steps=0)


def _broken_rule(value: Any, kind: type, rule: dict[str, Any]) -> str | None:
    if not isinstance(value, (int, float) if kind is float else kind):
        return f"of type {kind.__name__}"
    if isinstance(value, float) and not math.isfinite(value):
        return "finite"
    if "choices" in rule and value not in rule["choices"]:
        return f"one of {', '.join(rule['choices'])}"
    if "least" in rule and value < rule["least"]:
        return f"at least {rule['least']}"
    if "above" in rule and value <= rule["above"]:
        return f"above {rule['above']}"
    if "most" in rule and value > rule["most"]:
        return f"at most {rule['most']}"
    return None


GRAPH_SETTINGS = (
    "inputs",
    "encoder",
    "matcher",
    "decoder",
    "hidden_size",
    "tie_directions",
    "fusion_layers",
    "maxout_pool",
    "hint_weight",
)
HABIT_SETTINGS = ("supply_mark", "lower_capitals", "whole_units")
ANSWERING_SETTINGS = ("search", "max_answer_tokens", "length_penalty", "passages", *HABIT_SETTINGS)
DURATION_SETTINGS = ("epochs", "max_steps")

_WANG_JIANG = Settings(
    tie_directions=True,
    vector_keep_prob=0.6,
    optimizer="adamax",
    learning_rate=0.002,
    batch_size=30,
)
_DHAR = Settings(
    tie_directions=True,
    decoder="feed-forward",
    keep_prob=0.85,
    vector_keep_prob=0.85,
    hidden_keep_prob=0.85,
    learning_rate=0.002,
    learning_rate_decay=0.9,
    batch_size=80,
)
_COATTENTION = replace(_DHAR, matcher="coattention", average_decay=0.999)

DEFAULT_PRESET = "dropout-0.8"
PRESETS = {
    "unregularized": Settings(keep_prob=1.0),
    "dropout-0.8": Settings(),
    "dropout-0.5": Settings(keep_prob=0.5),
    "wang-jiang": _WANG_JIANG,
    "wang-jiang-wordpiece": replace(_WANG_JIANG, vector_keep_prob=0.8, batch_size=50, epochs=15),
    "sequence": replace(_WANG_JIANG, decoder="sequence"),
    "tied": replace(_DHAR, decoder="tied-feed-forward"),
    "untied": _DHAR,
    "coattention": _COATTENTION,
    "dcn": replace(_COATTENTION, decoder="highway-maxout"),
    "plus": Settings(
        inputs="features",
        encoder="bilstm",
        matcher="fusion",
        decoder="bilinear",
        hidden_size=100,
        fusion_layers="question,lstm,question,self,lstm",
        keep_prob=0.9,
        vector_keep_prob=0.95,
        locked_dropout=True,
        average_decay=0.999,
        weight_decay=0.05,
        optimizer="muon",
        learning_rate=0.003,
        learning_rate_decay=0.85,
        batch_size=128,
        epochs=8,
        cropped_epochs=5,
        rivals=0.125,
        teacher_weight=0.5,
        hint_weight=96.0,
        max_answer_tokens=30,
    ),
}
