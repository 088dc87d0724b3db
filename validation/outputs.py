"""The gate for outputs. Nothing is masked here: one bad value stops the period."""

from collections.abc import Sequence

import great_expectations.expectations as gxe
import numpy as np
import pandas as pd
import xarray as xr
from great_expectations.expectations.expectation import Expectation

from validation.rules import Failure, Rule
from validation.runner import Report, failed_results, run_suite


def judge_output(name: str, dataset: xr.Dataset, rules: Sequence[Rule]) -> tuple[list[Failure], Report]:
    steps = np.diff(dataset["time"].values) / np.timedelta64(1, "s")
    columns = {"time_step": pd.Series(steps)}
    suite: list[Expectation] = [
        gxe.ExpectColumnValuesToBeBetween(
            column="time_step", min_value=0, strict_min=True, meta=_meta("time", "rising", "rise")
        )
    ]
    for rule in rules:
        column = rule.variable
        suite.append(gxe.ExpectColumnToExist(column=column, meta=_meta(column, "exists", "exist")))
        if column not in dataset:
            continue
        values = dataset[column].values.ravel().astype(float)
        columns[column] = pd.Series(values)
        within = _meta(column, "in_range", f"lie within {rule.low:g} to {rule.high:g}")
        suite.append(
            gxe.ExpectColumnValuesToBeBetween(column=column, min_value=rule.low, max_value=rule.high, meta=within)
        )
        if not rule.optional:
            # Variables differ in length, so the table's own padding must not count as missing.
            columns[f"{column}_missing"] = pd.Series([np.isnan(values).sum()])
            complete = _meta(column, "complete", "have 0 missing values")
            suite.append(gxe.ExpectColumnValuesToBeInSet(column=f"{column}_missing", value_set=[0], meta=complete))
    report = run_suite(name, suite, pd.DataFrame(columns))
    failures = []
    for meta, found in failed_results(report):
        examples = found.get("partial_unexpected_list")
        instead = f", but {examples[0]:g} was found" if examples else ""
        failures.append(Failure(meta["check"], f"{meta['demand']}{instead}."))
    return failures, report


def _meta(variable: str, check: str, demand: str) -> dict[str, str]:
    return {"check": f"{variable}_{check}", "demand": f"{variable} must {demand}"}
