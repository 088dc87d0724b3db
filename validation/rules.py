"""What a variable must look like. Products declare these, and the suites are built from them."""

from dataclasses import dataclass

SUITE_VERSION = 1
"""Raise this when the input suite changes its verdicts, and the raw archive is judged again."""


@dataclass(frozen=True)
class Rule:
    variable: str
    """A name, or a pattern such as `scattering_*`."""
    low: float
    high: float
    units: str | None = None
    typical: tuple[float, float] | None = None
    """Inputs: where the upper decile lies in any real record. Outside it, the units are wrong."""
    optional: bool = False
    """The variable may be absent from an input, or have missing values in an output."""


@dataclass(frozen=True)
class Failure:
    check: str
    message: str
    """The cause, with the offending value, and the remedy."""
