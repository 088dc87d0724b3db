"""The STAC catalogue. It follows from the manifests, so any run can repair it."""

import json
from collections.abc import Callable

import pystac

from seafret.manifest import About, Manifest, Version
from seafret.store.base import Store
from seafret.store.documents import attempts
from seafret.store.layout import CATALOGUE, PUBLIC, SeriesKeys

ITEM = "item.json"
EXTENSIONS = [
    "https://stac-extensions.github.io/file/v2.1.0/schema.json",
    "https://stac-extensions.github.io/version/v1.2.0/schema.json",
]
MEDIA_TYPES = {"nc": "application/netcdf", "png": "image/png"}
SHA256_MULTIHASH = "1220"
WORLD = [-180.0, -90.0, 180.0, 90.0]


def repair_catalogue(store: Store, keys: SeriesKeys) -> None:
    _rewrite(store, keys.collection, lambda: stac_collection(Manifest.load(store, keys.manifest)))
    _rewrite(store, CATALOGUE, lambda: stac_root(series_folders(store)))


def series_folders(store: Store) -> list[str]:
    """Name the series that have something below `public/`."""
    return [f"{product}.{site}" for product in store.folders(PUBLIC) for site in store.folders(f"{PUBLIC}{product}/")]


def _rewrite(store: Store, key: str, derive: Callable[[], bytes | None]) -> None:
    for _ in attempts(key):
        # Read before deriving, so that a writer with an older view loses.
        stored = store.read(key)
        wanted = derive()
        if wanted is None or (stored and stored.data == wanted) or store.swap(key, wanted, stored and stored.tag):
            return


def stac_root(series_names: list[str]) -> bytes | None:
    if not series_names:
        return None
    root = pystac.Catalog("seafret", "Validated, versioned environmental data products.", title="Seafret")
    links = [_link("child", SeriesKeys(name).collection.removeprefix(PUBLIC), name) for name in series_names]
    return _document(root, [_link("root", "catalog.json"), *links])


def stac_collection(manifest: Manifest) -> bytes | None:
    if not manifest.periods:
        return None
    about = manifest.about
    current = {period: record.current for period, record in manifest.periods.items()}
    start, end = min(v.start for v in current.values()), max(v.end for v in current.values())
    collection = pystac.Collection(
        id=manifest.series,
        title=about.title,
        description=about.summary,
        keywords=list(about.keywords),
        license=_spdx_or_other(about.publisher.licence),
        extent=pystac.Extent(pystac.SpatialExtent([_box(about) or WORLD]), pystac.TemporalExtent([[start, end]])),
    )
    items = [_link("item", f"{period}/v{v.number}/{ITEM}", period) for period, v in current.items()]
    return _document(collection, [_link(rel, "../../catalog.json") for rel in ("root", "parent")] + items)


def stac_item(series_name: str, about: About, period: str, version: Version, previous: Version | None) -> bytes:
    item = pystac.Item(
        id=f"{series_name}.{period}.v{version.number}",
        geometry=_geometry(about),
        bbox=_box(about),
        datetime=None,
        start_datetime=version.start,
        end_datetime=version.end,
        collection=series_name,
        stac_extensions=EXTENSIONS,
        properties={
            "title": f"{about.title}, {period}",
            "created": pystac.utils.datetime_to_str(version.published),
            "version": str(version.number),
            "seafret:status": version.status,
            "seafret:model": version.model,
            "seafret:reason": version.reason,
            "seafret:simulated": about.simulated,
        },
    )
    for name, asset in version.files.items():
        stem, _, suffix = name.rpartition(".")
        is_data = name == version.data_file
        item.assets["data" if is_data else stem] = pystac.Asset(
            href=f"./{name}",
            media_type=MEDIA_TYPES[suffix],
            roles=["data" if is_data else "overview"],
            extra_fields={"file:size": asset.size, "file:checksum": SHA256_MULTIHASH + asset.sha256},
        )
    links = [_link("root", "../../../../catalog.json")]
    links += [_link(rel, "../../collection.json") for rel in ("parent", "collection")]
    if previous:
        links.append(_link("predecessor-version", f"../v{previous.number}/{ITEM}"))
    return _document(item, links)


def _box(about: About) -> list[float] | None:
    if region := about.region:
        parts = region.split_at_date_line()
        return [parts[0].west, region.south, parts[-1].east, region.north]
    return [*about.position, *about.position] if about.position else None


def _geometry(about: About) -> dict[str, object] | None:
    if about.region:
        rings = [[(w, s), (e, s), (e, n), (w, n), (w, s)] for w, s, e, n in about.region.split_at_date_line()]
        return {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}
    return {"type": "Point", "coordinates": about.position} if about.position else None


def _spdx_or_other(licence: str | None) -> str:
    return licence if licence and all(c.isalnum() or c in "-.+_" for c in licence) else "other"


def _link(relation: str, href: str, title: str | None = None) -> pystac.Link:
    to_item = href.endswith(ITEM)
    media_type = pystac.MediaType.GEOJSON if to_item else pystac.MediaType.JSON
    return pystac.Link(relation, href if href.startswith("..") else f"./{href}", media_type, title)


def _document(node: pystac.STACObject, links: list[pystac.Link]) -> bytes:
    node.links = links
    return json.dumps(node.to_dict(include_self_link=False, transform_hrefs=False), indent=1).encode()
