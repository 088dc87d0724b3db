"""The record of a request that waits in a provider's queue."""

from typing import Any

from seafret.store.base import Store
from seafret.store.documents import Document
from seafret.store.layout import JOBS


class QueuedJob(Document):
    id: str | None = None
    dataset: str = ""
    request: dict[str, Any] = {}


def queued_jobs(store: Store) -> list[QueuedJob]:
    return [QueuedJob.load(store, key) for key in store.keys(JOBS)]
