"""How a stored model was trained, so that a test of it can say so."""

from pathlib import Path

from watermark_lab.nn.stored import SHIPPED, WEIGHTS_FILE
from watermark_lab.suite.checks import Config
from watermark_lab.suite.job_folder import CHECKPOINTS_FOLDER, CONFIG_FILE, read_config

_TRAINED_WITH = ("model", "loss", "optim", "scheduler")


def with_training(job: Config) -> Config:
    """A job that only tests takes the seed and loss of the job that trained, and holds its config as `job.training`."""
    if job["train"] or (training := _training(job)) is None:
        return job
    own = {key: training[key] for key in ("seed", "loss") if key in training}
    choices = {group: name for group, name in job["job"]["choices"].items() if group not in _TRAINED_WITH}
    choices |= {group: name for group, name in training["job"].get("choices", {}).items() if group in _TRAINED_WITH}
    return job | own | {"job": job["job"] | {"training": training, "choices": choices}}


def _training(job: Config) -> Config | None:
    """None for a file that has left its job's folder."""
    stored = job["ckpt_path"] or job["weights"]
    path = Path(stored) / WEIGHTS_FILE if Path(stored).is_dir() else Path(stored)
    folder = path.parent.parent if path.parent.name == CHECKPOINTS_FOLDER else path.parent
    config: Config
    if stored == "shipped":
        config = read_config(SHIPPED, f"{job['task']['name']}.yaml") | {"job": {}, "train": True}
    elif (path.name == WEIGHTS_FILE or path.parent.name == CHECKPOINTS_FOLDER) and (folder / CONFIG_FILE).exists():
        config = read_config(folder)
    else:
        return None
    if not {"job", "task"} <= config.keys():
        return None
    if not config.get("train"):
        return config["job"].get("training")
    about = {"job": {key: config["job"].get(key, {}) for key in ("varied", "choices")}, "file": path.name}
    return {key: value for key, value in config.items() if key != "logger"} | about
