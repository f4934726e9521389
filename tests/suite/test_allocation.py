"""A job uses the tasks, CPUs and GPUs that it was given, and no others."""

import tempfile
import threading

import hydra
import pytest
import torch
from pytorch_lightning import Trainer

from watermark_lab.detection.inference import Detector
from watermark_lab.errors import InputError
from watermark_lab.suite.allocation import worker_environment
from watermark_lab.suite.assembly import assemble
from watermark_lab.suite.config import ROOT
from watermark_lab.suite.hardware import default_steps, loader_workers, trainer_options, use_own_gpu

SLURM = "hydra/launcher=submitit_slurm"


@pytest.fixture
def four_gpus(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("cuda"))
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 4)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(32), raising=False)


@pytest.fixture
def in_task(monkeypatch):
    variables = {"NTASKS": 8, "NNODES": 2, "CPUS_PER_TASK": 6, "LOCALID": 3, "JOB_ID": 41, "STEP_ID": 0}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))


def test_one_choice_sets_the_launcher_and_the_trainer():
    with hydra.initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        config = hydra.compose(
            "config", ["cluster=slurm", "cluster.nodes=2", "cluster.gpus=4"], return_hydra_config=True
        )
    launcher, trainer = config.hydra.launcher, config.trainer
    assert (launcher.nodes, launcher.tasks_per_node, launcher.gpus_per_node) == (2, 4, 4)
    assert (trainer.num_nodes, trainer.devices, trainer.accelerator) == (2, 4, "gpu")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("cluster=slurm cluster.gpus=4 trainer.devices=2", "4 task.*trainer.devices is 2"),
        (f"{SLURM} hydra.launcher.tasks_per_node=2", "2 task.*trainer.devices is 1"),
        (f"{SLURM} hydra.launcher.nodes=2", "2 node.*trainer.num_nodes is 1"),
        (f"{SLURM} trainer=ddp hydra.launcher.gpus_per_node=4", "need as many tasks"),
        ("hydra/launcher=submitit_local hydra.launcher.tasks_per_node=2", "would repeat each job"),
        ("cluster=slurm cluster.gpus=-1", "cluster.gpus must be"),
        ("cluster=slurm +cluster.qos=high", "cluster.qos would have no effect"),
    ],
)
def test_an_allocation_that_does_not_fit_is_refused(overrides, cause, compose, tmp_path):
    with pytest.raises(InputError, match=cause):
        compose(tmp_path, *overrides.split())


def test_a_task_of_the_users_own_script_follows_its_allocation(compose, tmp_path, four_gpus, in_task, monkeypatch):
    config = compose(tmp_path, "trainer=ddp", "trainer.num_nodes=2", "trainer.precision=32")
    monkeypatch.setattr(torch.cuda, "set_device", (chosen := []).append)
    use_own_gpu(config)
    assert (trainer_options(config)["devices"], loader_workers(config), chosen) == (4, 5, [3])
    with worker_environment(config) as first:
        monkeypatch.setenv("SLURM_STEP_ID", "1")
        with worker_environment(config) as second:
            assert first["MASTER_PORT"] != second["MASTER_PORT"]
    config["trainer"]["devices"] = 1
    with pytest.raises(InputError, match="give each device a task"):
        trainer_options(config)


def test_parallel_jobs_get_their_own_gpus_and_wait_for_them(compose, tmp_path, monkeypatch, four_gpus):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5,6,7")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    one, two = compose(tmp_path), compose(tmp_path, "trainer.devices=2")
    late = {}

    def wait():
        with worker_environment(two) as variables:
            late.update(variables)

    with worker_environment(one) as first:
        with worker_environment(two) as second:
            (waiting := threading.Thread(target=wait)).start()
            waiting.join(0.3)
            assert not late
        waiting.join()
    assert [given["CUDA_VISIBLE_DEVICES"] for given in (first, second, late)] == ["4", "5,6", "5,6"]
    assert loader_workers(one) == 32 // 4 - 1


def test_the_papers_budget_takes_fewer_steps_on_more_devices(compose, job, tiny, tmp_path):
    config = compose(tmp_path, "task=detection", "size=paper")
    trainers = (Trainer(accelerator="cpu", strategy="ddp", devices=count, logger=False) for count in (1, 8))
    assert [default_steps(config, trainer) for trainer in trainers] == [30_000, 3750]
    budget = ["trainer.max_steps=null", "task.default_steps=null", "task.default_samples=5"]
    assert job(tmp_path, *tiny["removal"], *budget)["train/steps"] == 3


@pytest.mark.parametrize(("precision", "dtype"), [("32-true", torch.float32), ("bf16-mixed", torch.bfloat16)])
def test_evaluation_is_batched_and_has_the_trainers_precision(precision, dtype, compose, tiny, tmp_path, monkeypatch):
    module, data = assemble(compose(tmp_path, *tiny["detection"], "trainer=cpu"))
    sizes, dtypes, find = [], set(), Detector.find
    monkeypatch.setattr(Detector, "find", lambda self, pictures: sizes.append(len(pictures)) or find(self, pictures))
    layer = next(layer for layer in module.network.modules() if isinstance(layer, torch.nn.Conv2d))
    layer.register_forward_hook(lambda _, __, output: dtypes.add(output.dtype))
    Trainer(accelerator="cpu", precision=precision, logger=False, default_root_dir=tmp_path).test(module, data)
    assert sizes == [2, 1] and dtypes == {dtype}


def test_a_machine_without_slurm_says_so(suite, tiny, tmp_path):
    done = suite(*tiny["removal"], "cluster=slurm", PATH=str(tmp_path))
    assert done.returncode == 1 and done.stderr.startswith("error: cannot submit to SLURM")
    assert done.stderr.count("\n") == 1
