"""Commands that run the pipeline, or say where it stands."""

from __future__ import annotations

import json
import time
from typing import TYPE_CHECKING, Annotated

import typer

from seafret.cli.common import (
    DEFAULT_CONFIG,
    QUARANTINED,
    AnySeries,
    ConfigFile,
    FirstDay,
    LastDay,
    OneSeries,
    contexts,
    day_range,
    print_table,
)

if TYPE_CHECKING:
    from seafret.status import SeriesStatus


def run(
    series: AnySeries = None,
    first: FirstDay = None,
    last: LastDay = None,
    wait: Annotated[float, typer.Option(min=0, metavar="MINUTES", help="How long to wait in a provider's queue.")] = 5,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Fetch, validate, train and publish, without Airflow.

    --from and --to limit publication to the periods that they touch, and fetch those days again from
    services that may revise them unannounced.
    """
    from seafret.pipeline.run import run_series

    only, deadline = day_range(first, last), time.monotonic() + 60 * wait
    failed = quarantined = False
    for context in contexts(config, series, write=True):
        outcome = run_series(context, only, patience=max(deadline - time.monotonic(), 0))
        for line in outcome.lines() or ([] if outcome.errors else ["Nothing is new."]):
            typer.echo(f"{context.series.name}: {line}")
        for error in outcome.errors:
            typer.echo(f"Error: {context.series.name}: {error}", err=True)
        failed |= bool(outcome.errors)
        quarantined |= outcome.quarantined
    raise typer.Exit(1 if failed else QUARANTINED if quarantined else 0)


def train(series: OneSeries, config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Train a challenger, and promote it if it wins.

    New input is fetched first. The next run republishes the record with a promoted model.
    """
    from seafret.pipeline.run import Outcome, ingest
    from seafret.pipeline.train import train as train_series

    (context,) = contexts(config, [series], write=True)
    outcome = Outcome()
    ingest(context, outcome)
    if not outcome.errors:
        outcome.training = train_series(context)
    for line in outcome.lines():
        typer.echo(f"{series}: {line}")
    if outcome.errors:
        raise outcome.errors[0]
    raise typer.Exit(QUARANTINED if outcome.quarantined else 0)


def status(
    series: AnySeries = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    config: ConfigFile = DEFAULT_CONFIG,
) -> None:
    """Show each series' data, version, model and quarantine."""
    from seafret.status import series_status

    found = [series_status(context) for context in contexts(config, series, write=False)]
    if as_json:
        typer.echo(json.dumps([row.model_dump(mode="json") for row in found], indent=2))
    else:
        print_table(("Series", "Newest data", "Version", "Model", "Skill", "Quarantined"), map(_status_row, found))


def _status_row(row: SeriesStatus) -> list[object]:
    skill = next((f"{name.replace('_', ' ')} {score.value:.2f}" for name, score in row.skill.items()), "not measured")
    version = f"{row.period} v{row.version}, {row.status}" if row.period else "none"
    behind = f"; {len(row.periods_out_of_date)} to renew" if row.periods_out_of_date else ""
    return [
        row.series,
        row.newest_data and f"{row.newest_data} ({row.days_since_newest_data} d ago)",
        version + behind,
        f"{row.model} (pinned)" if row.pinned else row.model,
        skill,
        row.quarantined,
    ]
