"""Condensation and coagulation sinks, after Kulmala et al. (2012), doi:10.1038/nprot.2012.091.

Sizes are dry and in nm. The inputs carry no weather, so the air is at 293.15 K and 1013.25 hPa.
"""

import numpy as np
from scipy.constants import Boltzmann, gas_constant

from seafret.science import Floats

TEMPERATURE = 293.15
AIR_VISCOSITY = 1.81e-5
AIR_MEAN_FREE_PATH = 66.5e-9
PARTICLE_DENSITY = 1000.0
AIR_MOLAR_MASS, ACID_MOLAR_MASS = 28.965, 98.08
AIR_DIFFUSION_VOLUME, ACID_DIFFUSION_VOLUME = 19.7, 51.96
PER_CM3 = 1e6

# Fuller's method, in m2/s at one atmosphere.
ACID_DIFFUSIVITY = (
    1e-7
    * TEMPERATURE**1.75
    * np.sqrt(1 / AIR_MOLAR_MASS + 1 / ACID_MOLAR_MASS)
    / (np.cbrt(AIR_DIFFUSION_VOLUME) + np.cbrt(ACID_DIFFUSION_VOLUME)) ** 2
)
ACID_MEAN_FREE_PATH = 3 * ACID_DIFFUSIVITY / np.sqrt(8 * gas_constant * TEMPERATURE / (np.pi * ACID_MOLAR_MASS / 1e3))


def condensation_sink(diameters: Floats, numbers: Floats) -> Floats:
    """Return sulphuric acid's loss rate in 1/s, from each bin's number in cm-3 along the last axis."""
    metres = diameters * 1e-9
    knudsen = 2 * ACID_MEAN_FREE_PATH / metres
    fuchs_sutugin = (1 + knudsen) / (1 + 1.677 * knudsen + 1.333 * knudsen**2)
    return 2 * np.pi * ACID_DIFFUSIVITY * PER_CM3 * numbers @ (fuchs_sutugin * metres)


def coagulation_sink(sizes: Floats, diameters: Floats, numbers: Floats) -> Floats:
    """Return the loss rate of each of `sizes` to the larger bins, in 1/s, along a new last axis."""
    kernel = fuchs_kernel(diameters[:, None], sizes) * (diameters[:, None] >= sizes)
    return PER_CM3 * numbers @ kernel


def fuchs_kernel(first: Floats, second: Floats) -> Floats:
    """Return the Brownian coagulation coefficient in m3/s, in Fuchs's form for all size regimes."""
    (d1, diffusivity1, speed1, g1), (d2, diffusivity2, speed2, g2) = _motion(first), _motion(second)
    size, diffusivity = d1 + d2, diffusivity1 + diffusivity2
    continuum = size / (size + 2 * np.hypot(g1, g2))
    kinetic = 8 * diffusivity / (np.hypot(speed1, speed2) * size)
    return 2 * np.pi * diffusivity * size / (continuum + kinetic)


def _motion(nanometres: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return a particle's diameter, diffusivity, thermal speed and Fuchs distance, in SI units."""
    d = nanometres * 1e-9
    knudsen = 2 * AIR_MEAN_FREE_PATH / d
    slip = 1 + knudsen * (1.257 + 0.4 * np.exp(-1.1 / knudsen))
    diffusivity = Boltzmann * TEMPERATURE * slip / (3 * np.pi * AIR_VISCOSITY * d)
    speed = np.sqrt(8 * Boltzmann * TEMPERATURE / (np.pi * PARTICLE_DENSITY * np.pi / 6 * d**3))
    path = 8 * diffusivity / (np.pi * speed)
    return d, diffusivity, speed, ((d + path) ** 3 - (d**2 + path**2) ** 1.5) / (3 * d * path) - d
