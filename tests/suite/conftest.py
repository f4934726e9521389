import json
import shutil
import socket
import struct
from pathlib import Path

import pytest


@pytest.fixture
def wandb_run():
    """Read an offline run's log, for which wandb has no public reader."""
    from wandb.proto.wandb_internal_pb2 import Record

    def records(path):
        data, at, pending = path.read_bytes(), 7, b""
        while at + 7 <= len(data):
            if (left := -at % 32768) and left < 7:
                at += left
                continue
            _, length, kind = struct.unpack_from("<IHB", data, at)
            pending, at = pending + data[at + 7 : at + 7 + length], at + 7 + length
            if kind in (1, 4):
                yield Record.FromString(pending)
                pending = b""

    def wandb_run(job_folder, segment=None):
        paths = sorted(job_folder.glob("wandb/offline-run-*/*.wandb"))
        (path,) = paths if segment is None else [paths[segment]]
        found = list(records(path))
        run = next(record.run for record in found if record.HasField("run"))
        return {
            "id": run.run_id,
            "name": run.display_name,
            "group": run.run_group,
            "tags": list(run.tags),
            "notes": run.notes,
            "config": {item.key: json.loads(item.value_json) for item in run.config.update},
            "history": {item.key or item.nested_key[0] for record in found for item in record.history.item},
            "summary": {item.key: json.loads(item.value_json) for one in found for item in one.summary.update},
            "resumes": bool(run.resume),
            "exit": [record.exit.exit_code for record in found if record.HasField("exit")],
        }

    return wandb_run


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def mishaps(tmp_path, monkeypatch):
    """The override that makes things happen to a job at given steps. Its code lies in the folder of the command."""
    shutil.copy(Path(__file__).with_name("mishaps.py"), tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def mishaps(*plan):
        return f"+callbacks.mishaps={{_target_:mishaps.Mishaps,plan:{json.dumps(plan).replace(chr(34), '')}}}"

    return mishaps
