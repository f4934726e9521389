import json
import socket
import struct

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

    def wandb_run(job_folder):
        (path,) = job_folder.glob("wandb/offline-run-*/*.wandb")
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
            "exit": [record.exit.exit_code for record in found if record.HasField("exit")],
        }

    return wandb_run


@pytest.fixture
def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
