"""Turn staged periods into versions, switch the manifest, and repair the catalogue."""

from seafret.catalogue import repair_catalogue
from seafret.errors import SeafretError
from seafret.manifest import About, Manifest, PeriodRecord, Version
from seafret.models.registry import model_id
from seafret.periods import Window
from seafret.pipeline.apply import Staged, stage
from seafret.pipeline.context import Context
from seafret.pipeline.plan import Plan, make_plan
from seafret.store.documents import attempts


def publish(context: Context, only: Window | None = None) -> tuple[dict[str, Version], SeafretError | None]:
    """Return the new versions by period, and the error of any periods that had to stay as they were."""
    store, keys = context.store, context.keys
    for _ in attempts(keys.manifest):
        leftovers = store.keys(keys.staging)
        plan = make_plan(context, only)
        staged = stage(context, plan)
        if plan.changes_model and staged.failures:
            return {}, staged.failure(f"The record stays with the model {plan.manifest.model}.")
        manifest, new = _next_manifest(context, plan, staged)
        if not manifest.periods or manifest == plan.manifest:
            break
        if store.swap(keys.manifest, manifest.encoded(), plan.tag):
            break
    for key in {*leftovers, *(keys.staged(job.period, job.fingerprint) for job in plan.jobs)}:
        store.delete(key)
    repair_catalogue(store, keys)
    if context.series.product.record_plot and manifest.periods and (new or not store.read(keys.record_plot)):
        from seafret.pipeline.estimating import plot_record

        store.put(keys.record_plot, plot_record(context, context.series.product.record_plot))
    return new, staged.failure("Some periods were not published.")


def _next_manifest(context: Context, plan: Plan, staged: Staged) -> tuple[Manifest, dict[str, Version]]:
    periods, new = dict(plan.manifest.periods), {}
    about = _about(context)
    for job in plan.jobs:
        if job.period in staged.files:
            from seafret.pipeline.versions import write_version

            history = periods[job.period].versions if job.period in periods else []
            if version := write_version(context, about, job, staged.files[job.period], history):
                new[job.period] = version
                history = [*history, version]
            periods[job.period] = PeriodRecord(fingerprint=job.fingerprint, versions=history)
    manifest = Manifest(
        series=context.series.name,
        about=about,
        model=model_id(plan.card),
        periods=dict(sorted(periods.items())),
    )
    return manifest, new


def _about(context: Context) -> About:
    product, settings = context.series.product, context.series.settings
    east, north = settings.longitude, settings.latitude
    return About(
        title=f"{product.title}, {context.series.site}{' (simulated data)' if settings.simulated else ''}",
        summary=product.summary,
        keywords=product.keywords,
        position=None if east is None or north is None else (east, north),
        region=settings.region,
        utc_offset=settings.utc_offset,
        simulated=settings.simulated,
        publisher=context.publisher,
    )
