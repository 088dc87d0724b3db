"""The raw archive: every input file as it came, under its checksum.

A file that only grew is stored as the parts that it shares with its last revision, plus its new
tail. Parts merge like the digits of a binary counter, so n appends leave about log2(n) parts to
read, and each byte is stored about log2(n) / 2 times and not n / 2 times.
"""

from pydantic import BaseModel

from seafret.fingerprint import checksum
from seafret.store.base import Store, StoreError
from seafret.store.documents import Document
from seafret.store.layout import raw_key


class Part(BaseModel):
    checksum: str
    size: int


class PartList(Document):
    parts: list[Part] = []


def archive(store: Store, data: bytes, previous: Part | None = None) -> Part:
    """Keep a file's bytes. `previous` is the same file's last revision."""
    whole = Part(checksum=checksum(data), size=len(data))
    if whole == previous:
        return whole
    shared: list[Part] = []
    if previous and checksum(memoryview(data)[: previous.size]) == previous.checksum:
        shared = PartList.load(store, _parts_key(previous.checksum)).parts or [previous]
    while shared and shared[-1].size < 2 * (len(data) - sum(part.size for part in shared)):
        shared.pop()
    tail = data[sum(part.size for part in shared) :]
    new = Part(checksum=checksum(tail), size=len(tail))
    store.create(raw_key(new.checksum), tail)
    if shared:
        store.create(_parts_key(whole.checksum), PartList(parts=[*shared, new]).encoded())
    return whole


def retrieve(store: Store, sha256: str) -> bytes:
    if stored := store.read(raw_key(sha256)):
        data = stored.data
    else:
        parts = PartList.load(store, _parts_key(sha256)).parts
        data = b"".join(store.get(raw_key(part.checksum)) for part in parts)
    if checksum(data) != sha256:
        raise StoreError(f"{raw_key(sha256)} in {store.location} is missing or damaged. Restore it from a backup.")
    return data


def _parts_key(sha256: str) -> str:
    return f"{raw_key(sha256)}.parts.json"
