"""The one thing that tasks share: objects under keys, in a folder or an S3 bucket."""

from pathlib import Path

from seafret.errors import UsageError
from seafret.store.base import Store
from seafret.store.folder import FolderStore


def open_store(location: str) -> Store:
    """Return the store at a folder or an s3:// address. Nothing is read or written yet."""
    if location.startswith("s3://"):
        from seafret.store.s3 import S3Store

        return S3Store(location)
    if "://" in location:
        raise UsageError(f"The store {location.partition(':')[0]}://… is neither a folder nor an s3:// address.")
    return FolderStore(Path(location))
