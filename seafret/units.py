"""Units, converted from what a file states and never guessed."""

import xarray as xr
from cf_units import Unit

from seafret.errors import BadFileError


def converted(values: xr.DataArray, units: str) -> xr.DataArray:
    stated = values.attrs.get("units")
    if stated is None:
        raise BadFileError(f"{values.name} states no units. Give it a units attribute, such as '{units}'.")
    try:
        data = Unit(stated).convert(values.values, Unit(units))
    except ValueError:
        raise BadFileError(f"{values.name} is in '{stated}', which cannot be converted to '{units}'.") from None
    return values.copy(data=data).assign_attrs(units=units)
