"""Every step for one series, in order, as the DAGs would take them."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from seafret.errors import SeafretError
from seafret.manifest import Version
from seafret.periods import Window
from seafret.pipeline.context import Context
from seafret.pipeline.fetch import Fetched, fetch
from seafret.pipeline.publish import publish
from seafret.pipeline.train import train
from seafret.pipeline.validate import Validated, validate
from seafret.sources.base import polling_delays

log = logging.getLogger(__name__)

MAX_FILES_LISTED = 20


@dataclass
class Outcome:
    validated: dict[str, Validated] = field(default_factory=dict)
    queued: int = 0
    training: str | None = None
    published: dict[str, Version] = field(default_factory=dict)
    errors: list[SeafretError] = field(default_factory=list)

    @property
    def quarantined(self) -> bool:
        return any(result.quarantined for result in self.validated.values())

    def lines(self) -> list[str]:
        """Say what was done, for a terminal or a task's log."""
        lines = []
        for name, result in self.validated.items():
            if result.judged:
                lines.append(
                    f"Validated {name}. Files: {result.judged}, newly quarantined: {len(result.quarantined)}, "
                    f"values masked: {result.masked}."
                )
            rejected = [f"Quarantined {file}: {found.reason}" for file, found in result.quarantined.items()]
            lines += rejected[:MAX_FILES_LISTED]
            lines += ["`seafret quarantine` lists the rest."] if rejected[MAX_FILES_LISTED:] else []
        lines += (
            [f"Requests waiting in a provider's queue: {self.queued}. A later run fetches them."] if self.queued else []
        )
        lines += [self.training] if self.training else []
        return lines + [f"Published {p} v{v.number}, {v.status}: {v.reason}." for p, v in self.published.items()]

    @contextmanager
    def surviving_failure(self) -> Iterator[None]:
        try:
            yield
        except SeafretError as error:
            self.errors.append(error)
        except Exception as error:
            # A fault of ours needs its traceback, and must not stop the other series either.
            log.exception("Unexpected failure")
            self.errors.append(SeafretError(f"{type(error).__name__}: {error}"))


def ingest(context: Context, outcome: Outcome, again: Window | None = None, patience: float = 0) -> None:
    """Wait up to `patience` seconds for a provider's queue."""
    for spec in context.series.inputs:
        with outcome.surviving_failure():
            fetched = _fetch_patiently(context, spec.name, again, time.monotonic() + patience)
            outcome.queued += len(fetched.queued)
            fetched.raise_failures()
        with outcome.surviving_failure():
            outcome.validated[spec.name] = validate(context, spec.name)


def _fetch_patiently(context: Context, input_name: str, again: Window | None, deadline: float) -> Fetched:
    fetched, delays = fetch(context, input_name, again), polling_delays()
    while fetched.queued and not fetched.failures:
        delays = polling_delays() if fetched.new else delays
        pause = max(next(delays), fetched.retry_after)
        if time.monotonic() + pause > deadline:
            break
        for _ in context.track(range(round(pause)), f"Waiting in the queue for {input_name}"):
            time.sleep(1)
        fetched = fetch(context, input_name)
    return fetched


def run_series(context: Context, only: Window | None = None, patience: float = 0) -> Outcome:
    """A step that fails is noted, and the later ones work with what there is."""
    outcome = Outcome()
    ingest(context, outcome, only, patience)
    with outcome.surviving_failure():
        outcome.training = train(context, only_first=True)
    with outcome.surviving_failure():
        outcome.published, failure = publish(context, only)
        outcome.errors += [failure] if failure else []
    return outcome
