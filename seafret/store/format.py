"""The store's format version, and the probe that a new store must pass."""

from uuid import uuid4

from seafret.store.base import Store, StoreError
from seafret.store.documents import Document

FORMAT = 1
MARKER = "seafret-store.json"


class Marker(Document):
    format: int | None = None


def check_format(store: Store) -> bool:
    """Refuse a store from a later release. Return whether the store is in use."""
    found = Marker.load(store, MARKER).format
    if found is not None and found > FORMAT:
        raise StoreError(
            f"{store.location} has store format {found}, and this release knows {FORMAT}. Upgrade Seafret."
        )
    return found is not None


def prepare(store: Store) -> None:
    """Make a store ready for writing."""
    if not check_format(store):
        probe_conditional_writes(store)
        store.create(MARKER, Marker(format=FORMAT).encoded())


def probe_conditional_writes(store: Store) -> None:
    # Some S3 servers accept the condition headers and ignore them, which would lose versions.
    key = f"probe-{uuid4().hex}"
    store.put(key, b"first")
    try:
        if store.create(key, b"second") or store.swap(key, b"third", '"0123456789abcdef0123456789abcdef"'):
            raise StoreError(
                f"{store.location} ignores conditional writes, so published files could be overwritten. "
                "Use a server that honours If-Match and If-None-Match on PUT, or a folder."
            )
    finally:
        store.delete(key)
