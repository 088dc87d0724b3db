"""Commands on what has been published."""

from __future__ import annotations

from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seafret.cli.common import DEFAULT_CONFIG, ConfigFile, FirstDay, LastDay, OneSeries, day_range, track
from seafret.errors import SeafretError, UsageError

if TYPE_CHECKING:
    from seafret.store.base import Store

StoreAddress = Annotated[
    str | None,
    typer.Option("--store", metavar="URL", help="A folder or s3:// address, in place of a config."),
]


def get(
    series: OneSeries,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="FILE.nc or FILE.csv.")],
    first: FirstDay = None,
    last: LastDay = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="The record as it stood then (UTC).")] = None,
    store: StoreAddress = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Write a series as one checksum-verified file."""
    if output.suffix.lower() not in (".nc", ".csv"):
        raise UsageError(f"{output} must end in .nc or .csv.")
    window, moment, opened = day_range(first, last), _moment(as_of) if as_of else None, _open(store, config)

    from seafret.client import read_series, write_series

    dataset = read_series(opened, series, window, moment)
    write_series(dataset, output)
    typer.echo(f"Wrote {output}: {dataset.sizes['time']} times from {dataset.attrs['versions']}.")


def verify(
    conventions: Annotated[bool, typer.Option("--conventions", help="Check CF and ACDD as well.")] = False,
    store: StoreAddress = None,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Check every published object against the catalogue."""
    from seafret.verify import verify as verify_store

    opened = _open(store, config)
    result = verify_store(opened, conventions=conventions, track=track)
    for fault in result.faults:
        typer.echo(fault, err=True)
    if result.faults:
        raise SeafretError(f"Verification failed. Objects: {result.objects}, faults: {len(result.faults)}.")
    if not result.objects:
        raise SeafretError(f"Nothing is published in {opened.location}. Check the address, or run `seafret run`.")
    typer.echo(f"All {result.objects} published objects are sound.")


def _open(address: str | None, config: Path) -> Store:
    from seafret.config import load_config
    from seafret.store import open_store

    return open_store(address or load_config(config).store)


def _moment(text: str) -> datetime:
    """A bare date means the end of that day."""
    try:
        moment = (
            datetime.combine(date.fromisoformat(text), time.max) if len(text) <= 10 else datetime.fromisoformat(text)
        )
    except ValueError:
        raise UsageError(f"--as-of '{text}' is not a time. Write it like 2016-04-10 or 2016-04-10T12:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
