"""The size and speed of the leaderboard's models, small and at their papers' size. Run it with OMP_NUM_THREADS=1."""

import time

from measuring import show

from watermark_lab.nn.cost import network_cost
from watermark_lab.nn.weights import build_network
from watermark_lab.suite.config import compose

MODELS = ("unet", "wdnet", "splitnet", "slbr", "blind_matte_net")


def measure(model: str, size: str) -> list[float]:
    network = build_network("removal", compose(f"model={model}", f"size={size}")["model"], download=False).eval()
    cost = network_cost(network, clock=time.process_time)
    return [cost["model/parameters"] / 1e6, cost["model/gflop"], cost["speed/latency_ms"]]


if __name__ == "__main__":
    rows = [[model, *measure(model, "small"), *measure(model, "paper")] for model in MODELS]
    show(rows, "Model", "M parameters", "GFLOP", "ms", "M at size=paper", "GFLOP", "ms")
