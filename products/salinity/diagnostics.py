"""What follows from salinity profiles. Depth is the last axis, and a profile is missing below the sea floor."""

import numpy as np

from seafret.science import Floats

REFERENCE_SALINITY = 34.8
HALOCLINE_BASE = 33.9
ATLANTIC_SURFACE = 34.0


def stabilised(salinity: Floats, atlas: Floats) -> Floats:
    """Remove inversions with the least largest change. Cold water is layered by its salt.

    Water with a salty surface is Atlantic and layered by its heat, so there the atlas's own inversions are allowed.
    """
    steps = np.diff(atlas, axis=-1, prepend=atlas[..., :1])
    allowed = np.cumsum(np.where(atlas[..., :1] > ATLANTIC_SURFACE, np.minimum(steps, 0), 0), axis=-1)
    rising = salinity - allowed
    highest_above = np.fmax.accumulate(rising, axis=-1)
    lowest_below = np.fmin.accumulate(rising[..., ::-1], axis=-1)[..., ::-1]
    return np.where(np.isnan(salinity), np.nan, (highest_above + lowest_below) / 2 + allowed)


def isohaline_depth(salinity: Floats, depths: Floats, value: float) -> Floats:
    """Return the depth of the first downward crossing, or NaN where the profile has none."""
    crosses = (salinity[..., :-1] < value) & (salinity[..., 1:] >= value)
    layer = crosses.argmax(axis=-1)
    upper, lower = (np.take_along_axis(salinity, layer[..., None] + step, axis=-1)[..., 0] for step in (0, 1))
    rise = np.where(crosses.any(axis=-1), lower - upper, np.nan)
    return depths[layer] + (value - upper) / rise * np.diff(depths)[layer]


def isohaline_error(salinity: Floats, error: Floats, depths: Floats, value: float) -> Floats:
    """Return half the span between the crossings of the profile less and plus its error, or the one side's."""
    middle = isohaline_depth(salinity, depths, value)
    deeper, shallower = (np.abs(isohaline_depth(salinity + s * error, depths, value) - middle) for s in (-1, 1))
    return (np.fmin(deeper, shallower) + np.fmax(deeper, shallower)) / 2


def freshwater_weights(salinity: Floats, depths: Floats, floor: Floats) -> Floats:
    """Return the metres of water that each level stands for, from the surface to the reference isohaline.

    The top level is held up to the surface. Where the floor lies above the isohaline, the last level is held down
    to it, or to the deepest of `depths`.
    """
    deficit = REFERENCE_SALINITY - salinity
    fresh = np.logical_and.accumulate(deficit > 0, axis=-1)
    upper, lower, thickness = deficit[..., :-1], deficit[..., 1:], np.diff(depths)
    with np.errstate(divide="ignore", invalid="ignore"):
        triangle = thickness / 2 * upper / (upper - lower)
    to_floor = np.clip(floor[..., None] - depths[:-1], 0, thickness)
    below = np.where(fresh[..., 1:], thickness / 2, np.where(np.isnan(lower), to_floor, triangle))
    weights = np.zeros_like(salinity) + np.r_[depths[0], thickness / 2]
    weights[..., :-1] += below
    return np.where(fresh, weights, 0)


def freshwater_content(salinity: Floats, depths: Floats, floor: Floats) -> Floats:
    """In m, after Proshutinsky et al. (2009)."""
    layers = freshwater_weights(salinity, depths, floor) * (1 - salinity / REFERENCE_SALINITY)
    return np.where(np.isnan(salinity[..., 0]), np.nan, np.nansum(layers, axis=-1))


def summed_error(errors: Floats, correlation: Floats) -> Floats:
    """Return the error of a sum over levels, given each level's part."""
    errors = np.nan_to_num(errors)
    return np.sqrt(np.sum(errors @ correlation * errors, axis=-1))
