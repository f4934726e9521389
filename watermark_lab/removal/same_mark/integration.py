"""Recovering a map from the steps between its neighbouring pixels, by least squares.

Steps come as a pair of H×W×C arrays: down the rows (one row short), and along the columns (one column short).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import splu


def steps(values: np.ndarray, axis: int) -> np.ndarray:
    return values[1:] - values[:-1] if axis == 0 else values[:, 1:] - values[:, :-1]


def integrate(changes: Sequence[np.ndarray]) -> np.ndarray:
    """With all steps trusted alike. The result has a mean of zero."""
    inflow = _inflow(changes)
    down, across = (2 - 2 * np.cos(np.pi * np.arange(side, dtype=np.float32) / side) for side in inflow.shape[:2])
    eigenvalues = np.add.outer(down, across)
    eigenvalues[0, 0] = np.inf
    return fft.idctn(fft.dctn(inflow, axes=(0, 1)) / eigenvalues[..., None], axes=(0, 1))


def integrate_within(support: np.ndarray, changes: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> np.ndarray:
    """With a weight on each step, and zero outside `support`, which leaves errors no room to add up."""
    inflow = _inflow([change * weight[..., None] for change, weight in zip(changes, weights, strict=True)])
    width = support.shape[1]
    down, across = weights[0].ravel(), np.pad(weights[1], ((0, 0), (0, 1))).ravel()[:-1]
    links = sparse.diags_array([down, across, down, across], offsets=[width, 1, -width, -1], dtype=float).tocsr()
    free = np.flatnonzero(support)
    laplacian = sparse.diags_array(links.sum(axis=1)[free] * (1 + 1e-6)) - links[free][:, free]
    factors = splu(laplacian.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    result = np.zeros_like(inflow)
    result[support] = factors.solve(inflow[support].astype(float))
    return result


def _inflow(changes: Sequence[np.ndarray]) -> np.ndarray:
    down, across = np.pad(changes[0], ((1, 1), (0, 0), (0, 0))), np.pad(changes[1], ((0, 0), (1, 1), (0, 0)))
    return -steps(down, 0) - steps(across, 1)
