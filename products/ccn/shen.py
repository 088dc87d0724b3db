"""The reference: the relation of Shen et al. (2019) for dry PM10 optics, which needs no counter."""

import numpy as np
import xarray as xr

from products.ccn.estimator import Estimator
from products.ccn.optics import EXPONENT_RANGE
from seafret.science import Floats

SLOPE, THRESHOLD_SUPERSATURATION, LEAST_RATIO = 286, 0.093, 5.2
LEVELS = np.array([0.2, 0.4, 0.6, 0.8, 1.0])
USUAL_MIN_FRACTION = 0.1
"""Stands in until a site has MIN_HOURS above the noise floor."""
MIN_HOURS = 100
MAX_FRACTION = 0.3
"""Ambient aerosol stays below this, so more is noise."""
LEAST_SCATTERING = 0.05
BOUND_FACTORS = np.array([0.5, 1, 2])
NOISE = np.array([-0.1, 0, 0.1])
"""Of an hourly mean, in 1/Mm. It widens the bounds in clean air, where it swamps the ratios."""
EXPONENT_SENSITIVITY = 2 / np.log(700 / 450)


def shen_ccn(scattering: Floats, fraction: Floats, exponent: Floats, supersaturation: Floats, least: float) -> Floats:
    """`fraction` is the backscatter fraction at 550 nm, `least` its minimum, and `exponent` over 450 and 700 nm.

    Each factor is held at zero or above, so the result is positive and never falls with supersaturation.
    """
    excess = np.clip(fraction - least, 0, max(MAX_FRACTION - least, 0))
    fineness = np.clip(exponent, 0, EXPONENT_RANGE[1])
    activation = np.maximum(np.log(supersaturation / THRESHOLD_SUPERSATURATION), 0)
    return (SLOPE * fineness * excess * activation + LEAST_RATIO) * np.maximum(scattering, LEAST_SCATTERING)


class Shen(Estimator):
    def fit(self, examples: xr.Dataset) -> xr.Dataset:
        """Take the first percentile of the backscatter fraction, from hours when it is more than noise."""
        _, hourly_scattering, fraction, _ = examples["shen_features"].values.T
        strong = (hourly_scattering >= self.settings.noise_floor) & (fraction > 0)
        if np.unique(examples["time"].values[strong].astype("datetime64[h]")).size < MIN_HOURS:
            return xr.Dataset()
        return xr.Dataset({"min_backscatter_fraction": round(float(np.quantile(fraction[strong], 0.01)), 3)})

    def spectrum(self, weights: xr.Dataset, samples: xr.Dataset, supersaturation: Floats) -> Floats:
        scattering, hourly, fraction, exponent = np.nan_to_num(samples["shen_features"].values).T[..., None, None]
        relative_noise = NOISE / np.maximum(hourly, LEAST_SCATTERING)
        return BOUND_FACTORS * shen_ccn(
            scattering + NOISE,
            fraction + relative_noise,
            exponent + EXPONENT_SENSITIVITY * relative_noise,
            supersaturation[..., None],
            min_fraction(weights),
        )

    def levels(self, weights: xr.Dataset) -> Floats:
        return LEVELS


def min_fraction(weights: xr.Dataset) -> float:
    return float(weights.get("min_backscatter_fraction", USUAL_MIN_FRACTION))
