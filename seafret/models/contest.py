"""Whether a challenger beats an opponent by more than the noise between blocks."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from seafret.models.registry import Duel
from seafret.science import Floats

MIN_BLOCKS = 3
CONFIDENCE = 0.95
ROUNDING = 1e-9


def duel(opponent: str, challenger_losses: Floats, opponent_losses: Floats, blocks: NDArray[np.generic]) -> Duel:
    """A one-sided paired t-test on the mean loss, with a standard error clustered by block."""
    gains = opponent_losses - challenger_losses
    _, block = np.unique(blocks, return_inverse=True)
    count = int(block.max()) + 1
    block_residuals = np.bincount(block, gains - gains.mean())
    error = np.sqrt(count / (count - 1) * np.sum(block_residuals**2)) / gains.size
    noise = max(stdtrit(count - 1, CONFIDENCE) * error, ROUNDING * np.abs(opponent_losses).mean())
    return Duel(opponent=opponent, gain=gains.mean(), noise=noise, blocks=count)
