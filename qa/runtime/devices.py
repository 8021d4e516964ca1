"""Where training runs: one CPU, the GPUs of one machine, or the workers that TF_CONFIG names."""

import os
from typing import Any

import tensorflow.compat.v1 as tf

from qa.runtime.process import usable_cores
from qa.runtime.sessions import open_session, session_config, visible_gpus


class Devices:
    """`virtual_cpus` splits the CPU into that many devices, to try replicas without GPUs."""

    def __init__(self, xla: bool | None = None, virtual_cpus: int = 1) -> None:
        gpus, cores = visible_gpus(), usable_cores()
        self.xla = bool(gpus) if xla is None else xla
        self.is_chief, self.workers, self.first_replica = True, 1, 0
        self._local = [f"/gpu:{i}" for i in range(len(gpus))] or [
            f"/cpu:{i}" for i in range(virtual_cpus)
        ]
        self.local_replicas = len(self._local)
        # The two directions of an LSTM take a core each; further cores go inside the ops.
        self._config = session_config(2 * self.local_replicas, max(1, cores // 2))
        self._config.device_count["CPU"] = virtual_cpus
        names = [
            tf.config.experimental.get_device_details(g).get("device_name", g.name) for g in gpus
        ]
        self.description = ", ".join(names) or f"CPU, {cores} cores"

    @property
    def replicas(self) -> int:
        return self.workers * self.local_replicas

    @property
    def portable(self) -> bool:
        return self.xla or self.replicas > 1

    def strategy(self) -> Any:
        """Call it inside the graph."""
        if self.replicas == 1:
            return tf.distribute.get_strategy()
        return tf.distribute.MirroredStrategy(self._local)

    def open(self, graph: tf.Graph) -> tf.Session:
        return open_session(graph, self._config)
