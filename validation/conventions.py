"""Check a NetCDF file against CF-1.11 and ACDD-1.3, offline."""

import io
import warnings
from contextlib import redirect_stderr
from pathlib import Path

from compliance_checker.base import BaseCheck
from compliance_checker.suite import CheckSuite

from validation.rules import Failure

CF = "cf:1.11"
ACDD = "acdd:1.3"


def convention_failures(path: Path) -> list[Failure]:
    """Return what breaks a CF requirement or recommendation, or ACDD's highest level."""
    suite = CheckSuite()
    with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
        suite.load_all_available_checkers()
        with suite.load_dataset(str(path)) as dataset:
            outcome = suite.run_all(dataset, [CF, ACDD], skip_checks=[])
    failures = []
    for standard, (results, crashes) in outcome.items():
        failures += [Failure(standard, f"{check} could not run: {error}") for check, (error, _) in crashes.items()]
        least_weight = BaseCheck.MEDIUM if standard == CF else BaseCheck.HIGH
        failures += [
            Failure(standard, f"{result.name}: {message}")
            for result in results
            for message in result.msgs
            # ACDD wants a standard name on every variable, but CF forbids inventing one.
            if result.weight >= least_weight and result.value[0] < result.value[1] and message != "standard_name"
        ]
    return failures
