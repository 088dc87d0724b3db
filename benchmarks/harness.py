"""What the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")

DATA = Path(os.environ.get("SEAFRET_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


class Row(NamedTuple):
    what: str
    reference: str
    target: str
    measured: str


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def real_data(product: str) -> Path:
    if not (DATA / product).is_dir():
        sys.exit(f"The benchmarks need real data in {DATA / product}. Set SEAFRET_TEST_DATA to its parent folder.")
    return DATA / product


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start


def command(*arguments: str | Path, environment: dict[str, str] | None = None) -> Cost:
    """Run `seafret` as a user would, and return its wall time and peak memory."""
    # A child starts with its parent's peak memory, so a small process in between does the measuring.
    measurer = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    program = Path(sys.executable).with_name("seafret")
    output = subprocess.check_output(
        [sys.executable, "-c", measurer, program, *arguments], env=os.environ | (environment or {})
    )
    seconds, peak = map(float, output.split())
    return Cost(seconds, peak / 1e9 * (1 if sys.platform == "darwin" else 1024))
