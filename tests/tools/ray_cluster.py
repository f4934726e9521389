"""Runs a command beside a Ray head with two worker nodes, and kills one once FOLDER holds two results.

Usage: ray_cluster.py FOLDER WORDS..., where the words are those of `watermark-lab`.
"""

import sys
import threading
import time
from pathlib import Path

from ray.cluster_utils import Cluster

from watermark_lab.cli.main import main

# A dead node is noticed within seconds.
CONFIG = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "enable_metrics_collection": False,
}


def kill_half_way():
    while len(finished := list(Path(sys.argv[1]).glob("[!.]*.parquet"))) < 2:
        time.sleep(0.02)
    nodes[0].kill_all_processes(check_alive=False, allow_graceful=False)
    print("killed a node after", len(finished), flush=True)


cluster, small = Cluster(), {"object_store_memory": 80 << 20, "num_gpus": 0}
cluster.add_node(num_cpus=0, include_dashboard=False, _system_config=CONFIG, **small)
nodes = [cluster.add_node(num_cpus=1, **small) for _ in range(2)]
threading.Thread(target=kill_half_way, daemon=True).start()
main([*sys.argv[2:], "--ray", cluster.address])
