"""Where training runs: one CPU, the GPUs of one machine, or the workers that TF_CONFIG names."""

import logging
from typing import Any

from qa.backends.graphs import open_session, session_config, visible_gpus
from qa.backends.process import usable_cores
from qa.backends.startup import tf
from qa.errors import QAError
from qa.training.cluster import Cluster, WorkerLost

logger = logging.getLogger(__name__)


class Setback(QAError):
    """Training failed in a way that another setting may cure."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


class Devices:
    """`virtual_cpus` splits the CPU into that many devices, to try replicas without GPUs."""

    def __init__(
        self,
        xla: bool | None = None,
        cluster: Cluster | None = None,
        virtual_cpus: int = 1,
        bfloat16: bool = False,
    ) -> None:
        gpus, cores = visible_gpus(), usable_cores()
        self.xla, self.cluster = bool(gpus) if xla is None else xla, cluster
        self._local = [f"/{'gpu' if gpus else 'cpu'}:{i}" for i in range(len(gpus) or virtual_cpus)]
        self.replicas = len(self._local) * (cluster.size if cluster else 1)
        self.first_replica = len(self._local) * (cluster.index if cluster else 0)
        self.portable = self.xla or self.replicas > 1
        # Two ops at a time give each direction of an LSTM a core. Further cores go inside the ops.
        self._config = session_config(2 * len(self._local), max(1, cores // 2))
        self._config.device_count["CPU"] = virtual_cpus
        if bfloat16:
            rewrites = self._config.graph_options.rewrite_options
            rewrites.auto_mixed_precision_onednn_bfloat16 = rewrites.ON
        details = map(tf.config.experimental.get_device_details, gpus)
        self.description = (
            ", ".join(d.get("device_name", "GPU") for d in details) or f"{cores} CPU cores"
        )
        self.description += " with XLA" * self.xla + " in bfloat16" * bfloat16
        if cluster:
            self.description += f", as worker {cluster.index + 1} of {cluster.size}"

    def strategy(self) -> Any:
        """Call it inside the graph."""
        if self.cluster:
            self.cluster.bypass_proxies()
            resolver = tf.distribute.cluster_resolver.SimpleClusterResolver(
                tf.train.ClusterSpec(self.cluster.jobs),
                task_type=self.cluster.job,
                task_id=self.cluster.task,
                num_accelerators={"GPU": len(visible_gpus())},
            )
            strategy = tf.distribute.experimental.MultiWorkerMirroredStrategy(
                cluster_resolver=resolver
            )
            self._config.use_per_session_threads = False  # The server owns the threads.
            self._config = strategy.update_config_proto(self._config)
            return strategy
        if self.replicas > 1:
            return tf.distribute.MirroredStrategy(self._local)
        return tf.distribute.get_strategy()

    def open(self, graph: tf.Graph) -> tf.Session:
        """TensorFlow's server has no authentication, so it starts only under TF_CONFIG."""
        if not self.cluster:
            return open_session(graph, self._config)
        jobs, job, task = self.cluster.jobs, self.cluster.job, self.cluster.task
        try:
            self._server = tf.distribute.Server(jobs, job, task, "grpc", self._config)
        except tf.errors.OpError as error:
            raise QAError(f"can't listen on {jobs[job][task]}: is the port in use?") from error
        logger.info("Listening on %s, and waiting for the other workers.", jobs[job][task])
        self.cluster.wait_for_workers()
        return open_session(graph, self._config, self._server.target)

    def run(self, session: tf.Session, fetches: Any, feeds: Any = None) -> Any:
        try:
            if self.cluster:
                return self.cluster.watching(lambda: session.run(fetches, feeds))
            return session.run(fetches, feeds)
        except tf.errors.ResourceExhaustedError as error:
            raise Setback("the device is out of memory", "a smaller --batch_size") from error
        except tf.errors.OpError as error:
            if self.cluster:
                cause = " ".join(error.message.split())[:200]
                raise WorkerLost(f"the workers lost step with each other ({cause})") from error
            raise
