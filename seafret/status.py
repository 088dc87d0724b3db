"""Where a series stands, from the store's small documents alone."""

from datetime import date

from pydantic import BaseModel

from seafret.manifest import Manifest, Status
from seafret.models.registry import REFERENCE, Score
from seafret.pipeline.context import Context
from seafret.pipeline.plan import make_plan


class SeriesStatus(BaseModel):
    series: str
    newest_data: date | None
    days_since_newest_data: int | None
    period: str | None
    version: int | None
    status: Status | None
    model: str | None
    """The model behind the published record."""
    pinned: bool
    skill: dict[str, Score]
    """Held-out scores of that model; empty where no labels have measured it."""
    quarantined: int
    masked_values: int
    periods_out_of_date: list[str]


def series_status(context: Context) -> SeriesStatus:
    manifest, registry = Manifest.load(context.store, context.keys.manifest), context.registry()
    indexes = context.clean_indexes()
    days = indexes[context.series.inputs[0].name].days()
    newest = date.fromisoformat(max(days)) if days else None
    period = max(manifest.periods, default=None)
    version = manifest.periods[period].current if period else None
    card = registry.cards.get(manifest.model or "")
    if card and card.method != REFERENCE:
        skill = card.scores["model, held-out blocks"]
    else:
        scored = (card.scores.get(f"{REFERENCE}, held-out blocks") for card in reversed(registry.cards.values()))
        skill = {} if context.series.lender else next(filter(None, scored), {})
    return SeriesStatus(
        series=context.series.name,
        newest_data=newest,
        days_since_newest_data=(context.station_now.date() - newest).days if newest else None,
        period=period,
        version=version.number if version else None,
        status=version.status if version else None,
        model=manifest.model,
        pinned=registry.pinned,
        skill=skill,
        quarantined=sum(len(index.quarantined()) for index in indexes.values()),
        masked_values=sum(file.masked for index in indexes.values() for file in index.files.values()),
        periods_out_of_date=[job.period for job in make_plan(context).jobs],
    )
