"""The gate for input files.

Values outside a rule's range are masked and counted. Each file is then summed up as one row of
measurements, and the suite judges the rows, so no verdict depends on the files beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
import xarray as xr

from validation.rules import Failure, Rule
from validation.runner import Report, failed_results, run_suite

MAX_FILES = 200  # Great Expectations lists no more failing rows than this.
MAX_BAD_SHARE = 0.5
FIRST_YEAR = 1850
MAX_DAYS_AHEAD = 2


@dataclass(frozen=True)
class Screened:
    data: xr.Dataset
    """The file's content, with bad values masked."""
    masked: int
    measurements: dict[str, Any]


@dataclass(frozen=True)
class _Check:
    column: str
    low: float | None
    high: float | None
    message: str
    """Formatted with the failing file's measurements, and `value` for this column's."""


def screen(data: xr.Dataset, rules: Sequence[Rule], fetched: np.datetime64) -> Screened:
    row: dict[str, Any] = {"rows": data.sizes.get("time", 1)}
    if "time" in data.dims and (times := data["time"].values[rows_with_values(data)]).size:
        row["first_year"] = pd.Timestamp(times.min()).year
        row["days_ahead"] = (times.max() - fetched) / np.timedelta64(1, "D")
    data, masked = data.copy(), 0
    for rule in rules:
        names = [name for name in data.variables if fnmatchcase(str(name), rule.variable)]
        values = np.concatenate([np.empty(0, np.float32), *(data[name].values.ravel() for name in names)])
        values = values[~np.isnan(values)]
        bad = (values < rule.low) | (values > rule.high)
        measured: dict[str, Any] = {"present": values.size}
        if values.size:
            measured["in_range"] = 1 - bad.mean()
            measured["example"] = values[bad][0] if bad.any() else None
        if rule.typical and not bad.all():
            measured["upper_decile"] = np.quantile(values[~bad], 0.9)
        if any(name in data.indexes for name in names):
            # An axis cannot be masked: a value outside its range means that the axis was misread.
            measured["axis_in_range"] = measured.pop("in_range", None)
        elif bad.any():
            masked += int(bad.sum())
            for name in names:
                data[name] = data[name].where((data[name] >= rule.low) & (data[name] <= rule.high))
        row |= {f"{rule.variable}_{key}": value for key, value in measured.items()}
    return Screened(data, masked, row)


def rows_with_values(data: xr.Dataset) -> np.typing.NDArray[np.bool_]:
    found = np.zeros(data.sizes["time"], dtype=bool)
    for variable in data.data_vars.values():
        if variable.dims[:1] == ("time",):
            found |= pd.notna(variable.values).any(axis=tuple(range(1, variable.ndim)))
    return found


def judge(name: str, files: Sequence[Screened], rules: Sequence[Rule]) -> tuple[list[list[Failure]], Report]:
    """Return each file's failures, and the suite's result. Takes up to MAX_FILES files."""
    checks = {check.column: check for check in _checks(rules)}
    table = pd.DataFrame([file.measurements for file in files]).reindex(columns=list(checks)).astype(float)
    suite = [
        gxe.ExpectColumnValuesToBeBetween(column=c.column, min_value=c.low, max_value=c.high, meta={"check": name})
        for name, c in checks.items()
    ]
    report = run_suite(name, suite, table)
    failures: list[list[Failure]] = [[] for _ in files]
    for meta, found in failed_results(report):
        check = checks[meta["check"]]
        for row in found["partial_unexpected_index_list"]:
            measured = files[row].measurements
            example = measured.get(check.column.removesuffix("_in_range").removesuffix("_axis") + "_example")
            message = check.message.format(value=measured[check.column], example=example)
            failures[row].append(Failure(check.column, message))
    order = list(checks)
    return [sorted(found, key=lambda failure: order.index(failure.check)) for found in failures], report


def _checks(rules: Sequence[Rule]) -> list[_Check]:
    clock = "Check the clock, the year and date_order."
    checks = [
        _Check("rows", 1, None, "It holds no rows of data. Export it again."),
        _Check("first_year", FIRST_YEAR, None, f"It holds a time in the year {{value}}. {clock}"),
        _Check("days_ahead", None, MAX_DAYS_AHEAD, f"It ends {{value:.0f}} days in the future. {clock}"),
    ]
    for rule in rules:
        name, units = rule.variable, f" {rule.units}" if rule.units else ""
        outside = (
            f"Only {{value:.0%}} of {name} lies within {rule.low:g} to {rule.high:g}{units}; "
            "one value is {example:g}. Check its units and missing-value marks."
        )
        checks += [
            _Check(f"{name}_in_range", 1 - MAX_BAD_SHARE, None, outside),
            _Check(f"{name}_axis_in_range", 1, None, outside),
        ]
        if not rule.optional:
            # A "between" check passes over missing values, so an all-NaN file needs this one.
            empty = f"Every value of {name} is missing. Check the instrument and the export."
            checks.append(_Check(f"{name}_present", 1, None, empty))
        if rule.typical:
            low, high = rule.typical
            unlikely = (
                f"The upper decile of {name} is {{value:.3g}}, and real records have {low:g} to {high:g}{units}. "
                "Check its units."
            )
            checks.append(_Check(f"{name}_upper_decile", low, high, unlikely))
    return checks
