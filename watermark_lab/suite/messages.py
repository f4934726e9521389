"""Leaving out those of Lightning's messages that do not apply to a job. All others are shown."""

import logging
import re
import warnings

_WARNINGS = (
    r"The '\w+' does not have many workers",  # `loader.workers=auto` leaves a CPU's cores to the network.
    r"You're resuming from a checkpoint that ended before the epoch ended",  # The stream does resume where it was.
    r"Checkpoint directory .* exists and is not empty",  # That is how a job resumes.
    r"Using `DistributedSampler` with the dataloaders",  # The samples that it repeats are dropped.
    r"The number of training batches .* is smaller than the logging interval",  # Steps count on across epochs.
    r"The `srun` command is available on your system but is not used",  # Not every job there is for the cluster.
    r"`isinstance\(treespec, LeafSpec\)` is deprecated",  # PyTorch says this to Lightning, not to the user.
)
_CHATTER = re.compile(
    r"[GT]PU available|💡 Tip|Using .*Automatic Mixed Precision|LOCAL_RANK|Initializing distributed"
    r"|-+\ndistributed_backend|Restoring states|Restored all states|Loaded model weights|`Trainer.fit` stopped"
    r"|SLURM auto-requeueing enabled"
)


def hide_inapplicable_messages() -> None:
    for message in _WARNINGS:
        warnings.filterwarnings("ignore", message)
    for name in ("pytorch_lightning", "lightning_fabric"):
        for handler in logging.getLogger(name).handlers:
            handler.addFilter(lambda record: record.levelno > logging.INFO or not _CHATTER.match(record.getMessage()))
    for name in ("huggingface_hub", "fontTools"):  # They warn of a missing token, and of oddities in fonts.
        logging.getLogger(name).setLevel(logging.ERROR)
