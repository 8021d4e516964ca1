"""Match-LSTM question answering. Start with `Reader.load()`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qa.errors import QAError

if TYPE_CHECKING:
    from qa.answering.search import Answer
    from qa.reader import Reader

__version__ = "0.2.0"
__all__ = ["Answer", "QAError", "Reader"]


def __getattr__(name: str) -> Any:
    """Import on first use, so that commands which need none of it start at once."""
    if name in __all__:
        return getattr(import_module("qa.reader"), name)
    raise AttributeError(f"module 'qa' has no attribute {name!r}")
