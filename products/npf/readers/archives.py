"""Size distributions as the ARM and EBAS archives serve them."""

import re

import numpy as np
import xarray as xr

from products.npf.readers.spectra import spectra
from seafret.errors import BadFileError
from seafret.readers import arm
from seafret.readers.ebas import read_ebas
from seafret.readers.file import RawFile

# A merged product holds the SMPS's own spectra too, and those have no aerodynamic sizes mixed in.
ARM_VARIABLES = ("smps_dN_dlogDp", "dN_dlogDp", "number_size_distribution", "merged_dN_dlogDp")
PER_CUBIC_CENTIMETRE = re.compile(r"(?:1|#|counts?)?(?:/cm\^?3|\s*cm\^?-3)")


def read_arm_smps(file: RawFile) -> xr.Dataset:
    dataset = file.netcdf()
    name = next((name for name in ARM_VARIABLES if name in dataset), None)
    if name is None:
        raise BadFileError(f"It has none of the variables {', '.join(ARM_VARIABLES)}. Use an SMPS datastream.")
    if dataset["time"].dtype.kind != "M":
        raise BadFileError("Its time has no units such as 'seconds since ...'. Download it again.")
    values = arm.good_values(dataset, name).transpose("time", ...)
    diameters = dataset[values.dims[1]]
    _require_units(name, str(dataset[name].attrs.get("units")), str(diameters.attrs.get("units")))
    # Bounds are not kept, so take the middle of each scan.
    bounds = dataset.get(dataset["time"].attrs.get("bounds", ""))
    times = dataset["time"] if bounds is None else bounds.mean(bounds.dims[1:])
    return spectra(times, diameters, values, credit=arm.credit(dataset))


def read_ebas_sizes(file: RawFile) -> xr.Dataset:
    ebas = read_ebas(file)
    bins = [
        column
        for column in ebas.columns
        if column.component == "particle_number_size_distribution"
        and column.details.get("statistics", "arithmetic mean") == "arithmetic mean"
        and "d" in column.details
    ]
    if not bins:
        raise BadFileError("It has no mean particle_number_size_distribution columns. Use a DMPS or SMPS file.")
    sizes = [column.details["d"].partition(" ") for column in bins]
    for column, (_, _, size_units) in zip(bins, sizes, strict=True):
        _require_units(column.component, column.unit, size_units)
    standard = [bins[0].details.get(f"volume std. {key}") for key in ("temperature", "pressure")]
    notes = {"conditions": " and ".join(filter(None, standard))} if all(standard) else {}
    return spectra(
        ebas.start + (ebas.end - ebas.start) / 2,
        [float(size) for size, _, _ in sizes],
        np.column_stack([column.values for column in bins]),
        credit=ebas.credit,
        **notes,
    )


def _require_units(name: str, units: str, size_units: str) -> None:
    if not PER_CUBIC_CENTIMETRE.fullmatch(units) or size_units != "nm":
        raise BadFileError(f"{name} is in '{units}' over sizes in '{size_units}'. It must be in 1/cm3 over nm.")
