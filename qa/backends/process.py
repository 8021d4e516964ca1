"""Short-lived changes to the process, and what it may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def environment(**variables: str) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@contextmanager
def muted_stderr() -> Iterator[None]:
    """Some of TensorFlow's start-up notices ignore its log level."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def usable_cores() -> int:
    """The cores that this process may really use, by its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())
