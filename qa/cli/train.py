"""qa train"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from qa.cli.flags import add_settings, add_switch, given_settings
from qa.config import DEFAULT_PRESET, PRESETS


def add_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--data_dir", type=Path, default=Path("data"), help="Prepared data. Default: data.")
    add("--run_dir", type=Path, help="Where the run lives. Default: runs/PRESET.")
    add("--preset", choices=PRESETS, help=f"The settings to start from. Default: {DEFAULT_PRESET}.")
    add("--init_from", metavar="RUN", help="Fine-tune this run, or `bundled`. It is not changed.")
    add_switch(parser, "xla", "Compile the step with XLA. Default: on a GPU.", default=None)
    add_settings(parser)


def run(flags: Namespace) -> None:
    from qa.jobs import TrainingJob
    from qa.runs import RUNS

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
        from qa.runtime.devices import Devices
        from qa.runtime.training import train

        progress = train(job, Devices(flags.xla, job.cluster))
    best = f"; best validation F1 {progress.best_f1:.1f}" if progress.best_f1 >= 0 else ""
    print(f"{run_dir} finished at step {progress.step}{best}")
