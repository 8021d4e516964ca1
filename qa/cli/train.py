"""qa train"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_settings, add_switch, given_settings
from qa.cli.tuning import tune_for_training
from qa.config import DEFAULT_PRESET, PRESETS


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data_dir", type=Path, default=Path("data"), help="Prepared data. Default: data.")
    add("--run_dir", type=Path, help="Where the run lives. Default: runs/PRESET.")
    add("--preset", choices=PRESETS, help=f"The settings to start from. Default: {DEFAULT_PRESET}.")
    add("--init_from", metavar="RUN", help="Fine-tune this run, or `bundled`. It is not changed.")
    add_switch(parser, "xla", "Compile the step with XLA. Default: on a GPU.", default=None)
    add_switch(parser, "bfloat16", "Multiply matrices in bfloat16: for CPUs with AVX512-BF16.")
    add_settings(parser)


def run(flags: Namespace) -> None:
    from qa.runs.checkpoints import read_record
    from qa.runs.folders import RUNS
    from qa.training.cluster import EVALUATOR, Cluster
    from qa.training.job import TrainingJob

    if (cluster := Cluster.from_environment()) and cluster.job == EVALUATOR:
        print("The chief validates, so an evaluator has nothing to do.")
        return
    name = flags.preset or ("fine-tuned" if flags.init_from else DEFAULT_PRESET)
    run_dir = flags.run_dir or RUNS / name
    job = TrainingJob(
        flags.data_dir, run_dir, flags.preset, flags.init_from, **given_settings(flags)
    )
    with job.holding_run():
        # Workers learn from the chief that nothing is left, so they must meet even then.
        if not job.cluster and (done := job.steps_done()) >= job.last_step:
            print(
                f"{run_dir} is already finished, at step {done}. "
                "A larger --epochs or --max_steps extends it."
            )
            return
        tune_for_training(flags.bfloat16)
        from qa.training.devices import Devices
        from qa.training.loop import train

        progress = train(job, Devices(flags.xla, job.cluster, bfloat16=flags.bfloat16))
    best = f"; best validation F1 {progress.best_f1:.1f}" if progress.best_f1 >= 0 else ""
    print(f"{run_dir} finished at step {progress.step}{best}")
    if job.is_chief and job.run.best.exists() and not read_record(job.run.best)["step"]:
        print(
            f"No step did better on validation than the first weights, so {job.run.best} holds "
            f"those. {job.run.latest} holds the last ones."
        )
