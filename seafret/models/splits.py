"""Cross-validation that never parts the examples of one block."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from seafret.science import Floats, Method


def blocked_folds(blocks: NDArray[np.generic], folds: int) -> list[NDArray[np.generic]]:
    """Return the blocks that each fold holds out: unbroken runs, so that few border on training."""
    distinct = np.unique(blocks)
    return np.array_split(distinct, min(folds, distinct.size))


def out_of_fold(
    method: Method,
    training: xr.Dataset,
    scored: xr.Dataset,
    blocks_of: Callable[[xr.Dataset], NDArray[np.generic]],
    folds: int,
) -> Floats:
    """Predict each of `scored` from a fit on those of `training` that lie outside its fold."""
    scored_blocks, training_blocks = blocks_of(scored), blocks_of(training)
    rows, parts = [], []
    for held_out in blocked_folds(scored_blocks, folds):
        weights = method.fit(training.isel(example=~np.isin(training_blocks, held_out)))
        rows.append(np.flatnonzero(np.isin(scored_blocks, held_out)))
        parts.append(method.predict(weights, scored.isel(example=rows[-1])))
    return np.concatenate(parts)[np.argsort(np.concatenate(rows))]
