"""The workers that TF_CONFIG names, and waiting for them without hanging on a dead one."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from qa.errors import QAError

START_SECONDS = 600.0
SILENCE_SECONDS = 15.0
POLL_SECONDS = 2.0
EVALUATOR = "evaluator"  # TensorFlow allows this job, which takes no part in training.


class WorkerLost(QAError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause}. Start all the workers again to resume.")


class Cluster:
    """This process's place among the workers. The chief, or else worker 0, comes first."""

    def __init__(self, text: str) -> None:
        try:
            config = json.loads(text)
            self.jobs: dict[str, list[str]] = dict(config["cluster"])
            self.job, self.task = config["task"]["type"], int(config["task"]["index"])
            self.jobs.pop(EVALUATOR, None)
            if set(self.jobs) - {"chief", "worker"}:
                raise ValueError("only chief, worker and evaluator jobs are used")
            jobs = sorted(self.jobs.items())
            places = [(job, task) for job, members in jobs for task in range(len(members))]
            self.index = -1 if self.job == EVALUATOR else places.index((self.job, self.task))
            self.size = len(places)
            ends = (self.jobs[job][task].rpartition(":") for job, task in places)
            self._addresses = [(host.strip("[]"), int(port)) for host, _, port in ends]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise QAError(
                f"TF_CONFIG can't be used ({error!r}). It should look like\n"
                '{"cluster": {"worker": ["a:2222", "b:2222"]}, '
                '"task": {"type": "worker", "index": 0}}'
            ) from error

    @classmethod
    def from_environment(cls) -> "Cluster | None":
        text = os.environ.get("TF_CONFIG", "").strip()
        cluster = cls(text) if text not in ("", "{}") else None
        return cluster if cluster and (cluster.size > 1 or cluster.job == EVALUATOR) else None

    def bypass_proxies(self) -> None:
        """gRPC obeys https_proxy, and workers that a proxy can't reach would wait in silence."""
        exempt = os.environ.get("no_grpc_proxy") or os.environ.get("no_proxy")  # noqa: SIM112
        hosts = [exempt, *(host for host, _ in self._addresses)]
        os.environ["no_grpc_proxy"] = ",".join(filter(None, hosts))  # noqa: SIM112

    def _silent_workers(self) -> list[str]:
        silent = []
        for host, port in self._addresses:
            try:
                socket.create_connection((host, port), POLL_SECONDS).close()
            except OSError:
                silent.append(f"{host}:{port}")
        return silent

    def wait_for_workers(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while silent := self._silent_workers():
            if time.monotonic() > deadline:
                raise WorkerLost(f"{silent[0]} did not start within {START_SECONDS:.0f} seconds")
            time.sleep(POLL_SECONDS / 10)

    def watching(self, work: Callable[[], Any]) -> Any:
        """Do work that waits on the others, for as long as they are alive.

        A time limit would not do: the chief may validate, or XLA compile, for minutes.
        """
        result: Future[Any] = Future()

        def attempt() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        heard = time.monotonic()
        while not wait([result], POLL_SECONDS).done:
            if not (silent := self._silent_workers()):
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENCE_SECONDS:
                raise WorkerLost(f"the worker at {silent[0]} has stopped")
        return result.result()
