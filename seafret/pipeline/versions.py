"""Write a version's objects. They are created once and never changed."""

from collections.abc import Mapping, Sequence
from itertools import count

import pandas as pd
import xarray as xr

from seafret.catalogue import ITEM, stac_item
from seafret.fingerprint import checksum, fingerprint, values_fingerprint
from seafret.manifest import About, Asset, Version
from seafret.metadata import encoded, version_attributes
from seafret.netcdf import from_netcdf, to_netcdf
from seafret.pipeline.apply import ESTIMATES
from seafret.pipeline.context import Context
from seafret.pipeline.plan import Job


def write_version(
    context: Context, about: About, job: Job, files: Mapping[str, bytes], history: Sequence[Version]
) -> Version | None:
    """Return the new version, or None where values and status equal the current one's."""
    estimates = from_netcdf(files[ESTIMATES]).assign_attrs(fingerprint=job.fingerprint)
    values = fingerprint(values_fingerprint(estimates), estimates.attrs["simulated"])
    previous = history[-1] if history else None
    if previous and (previous.values, previous.status) == (values, job.status):
        return None
    number, data_file, data = _claim_number(context, job, estimates, previous.number + 1 if previous else 1)

    def put_once(name: str, content: bytes) -> Asset:
        return _asset(context.store.put_once(context.keys.version(job.period, number, name), content))

    quicklooks = {name: put_once(name, content) for name, content in files.items() if name != ESTIMATES}
    span = estimates[estimates["time"].attrs.get("bounds", "time")].values
    version = Version(
        number=number,
        status=job.status,
        model=estimates.attrs["model"],
        published=context.now,
        reason=_reason(previous, estimates.attrs["model"], values),
        values=values,
        data_file=data_file,
        files={data_file: _asset(data), **quicklooks},
        start=pd.Timestamp(span.min(), tz="UTC").floor("s"),
        end=pd.Timestamp(span.max(), tz="UTC").ceil("s"),
    )
    version.files[ITEM] = put_once(ITEM, stac_item(context.series.name, about, job.period, version, previous))
    return version


def _claim_number(context: Context, job: Job, estimates: xr.Dataset, first: int) -> tuple[int, str, bytes]:
    """Creating the data file claims its number.

    A file that a dead or racing writer left is taken over if it follows from the same inputs, and
    passed over if not.
    """
    series = context.series
    for number in count(first):
        name = f"{series.product.name}_{series.site}_{job.period}_v{number}.nc"
        attributes = version_attributes(series.name, job.period, number, context.publisher, context.now)
        ours = to_netcdf(encoded(estimates.assign_attrs(attributes)))
        standing = context.store.put_once(context.keys.version(job.period, number, name), ours)
        if standing == ours or from_netcdf(standing).attrs["fingerprint"] == job.fingerprint:
            break
    return number, name, standing


def _asset(data: bytes) -> Asset:
    return Asset(size=len(data), sha256=checksum(data))


def _reason(previous: Version | None, model: str, values: str) -> str:
    if previous is None:
        return "first version"
    if previous.values == values:
        return "status changed"
    return "inputs or settings changed" if previous.model == model else f"model changed to {model}"
