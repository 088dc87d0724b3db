"""Check what is published against the manifests and the catalogue."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from seafret.catalogue import series_folders, stac_collection, stac_root
from seafret.manifest import Manifest
from seafret.pipeline.context import Tracker, untracked
from seafret.store.base import Store, StoreError
from seafret.store.layout import CATALOGUE, SeriesKeys


@dataclass
class Verification:
    objects: int = 0
    faults: list[str] = field(default_factory=list)


def verify(store: Store, *, conventions: bool = False, track: Tracker = untracked) -> Verification:
    """With `conventions`, current data files are also checked against CF and ACDD."""
    result = Verification()
    names = series_folders(store)
    derived = {CATALOGUE: stac_root(names)}
    for keys in map(SeriesKeys, names):
        manifest = Manifest.load(store, keys.manifest)
        if not manifest.periods:
            result.faults.append(f"{keys.manifest} is missing. Restore it, or let `seafret run` finish.")
        derived[keys.collection] = stac_collection(manifest)
        objects = [
            (
                keys.version(period, version.number, name),
                asset,
                version is record.current and name == version.data_file,
            )
            for period, record in manifest.periods.items()
            for version in record.versions
            for name, asset in version.files.items()
        ]
        for key, asset, is_current_data in track(objects, f"Verifying {keys.name}"):
            result.objects += 1
            try:
                data = store.get(key, asset.sha256)
            except StoreError as error:
                result.faults.append(str(error))
                continue
            if conventions and is_current_data:
                result.faults += [f"{key}: {message}" for message in _convention_faults(data)]
    for key, wanted in derived.items():
        if wanted is not None:
            result.objects += 1
            stored = store.read(key)
            if stored is None or stored.data != wanted:
                result.faults.append(f"{key} does not match the manifests. `seafret run` repairs it.")
    return result


def _convention_faults(data: bytes) -> list[str]:
    from validation.conventions import convention_failures

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "version.nc")
        path.write_bytes(data)
        return [f"{failure.check} {failure.message}" for failure in convention_failures(path)]
