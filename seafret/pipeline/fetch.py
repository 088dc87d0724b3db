"""Bring an input's new and changed files into the raw archive."""

import logging
from dataclasses import dataclass, field, replace

from seafret.periods import Window
from seafret.pipeline.context import Context
from seafret.pipeline.ledgers import Arrivals, ArrivedFile, Revision
from seafret.sources.base import FetchError, Offer, QueuedError, UnavailableError, qualified_name
from seafret.store.archive import Part, archive
from seafret.store.documents import Document
from seafret.store.layout import request_key

log = logging.getLogger(__name__)

MAX_FAILURES_IN_A_ROW = 3
"""A provider that is down should not be asked for every file in turn."""
MAX_QUEUED = 8
"""Requests that one input keeps in a provider's queue."""
FILES_A_COMMIT = 1000


class SharedReply(Document):
    """The last reply to a service request, for any series that makes the same one."""

    stamp: str | None = None
    content: Part | None = None


@dataclass
class Fetched:
    new: int = 0
    queued: list[QueuedError] = field(default_factory=list)
    failures: list[FetchError] = field(default_factory=list)

    @property
    def retry_after(self) -> float:
        """For how many seconds the provider has asked to be left alone."""
        return max((waiting.retry_after for waiting in self.queued), default=0)

    def raise_failures(self) -> None:
        if self.failures:
            others = f" ({len(self.failures) - 1} more failed too.)" if self.failures[1:] else ""
            raise FetchError(f"{self.failures[0]}{others}")


def fetch(context: Context, input_name: str, again: Window | None = None) -> Fetched:
    """Fetch what can be had now. Services are asked once more for the time in `again`."""
    key = context.keys.arrivals(input_name)
    arrivals, tag = Arrivals.load_tagged(context.store, key)
    result, known = Fetched(), arrivals.files
    for position, source in enumerate(context.series.sources[input_name]):
        try:
            offers = source.offers(context.demand(input_name))
        except FetchError as error:
            result.failures.append(error)
            continue
        if not offers and not source.follows_first_input:
            message = f"No file matches {source.describe()}. Check the settings of {input_name}."
            if context.series.product.input(input_name).required and not known:
                result.failures.append(FetchError(message))
            else:
                log.warning("%s: %s", context.series.name, message)
        named = [replace(offer, name=qualified_name(position, offer.name)) for offer in offers]
        due = [o for o in named if _forced(o, again) or o.name not in known or known[o.name].stamp != o.stamp]
        _fetch_offers(context, input_name, due, known, again, result)
    if tag is None:
        context.store.create(key, Arrivals().encoded())  # Tells an input with no files from one not yet tried.
    return result


def _forced(offer: Offer, again: Window | None) -> bool:
    return offer.stamp is None or bool(again and offer.covers and again.overlaps(offer.covers))


def _fetch_offers(
    context: Context,
    input_name: str,
    offers: list[Offer],
    known: dict[str, ArrivedFile],
    again: Window | None,
    result: Fetched,
) -> None:
    arrived: list[tuple[Offer, Part]] = []
    failures_in_a_row = 0
    for offer in context.track(offers, f"Fetching {input_name}"):
        last = known[offer.name].revisions[-1] if offer.name in known else None
        previous = Part(checksum=last.checksum, size=last.size) if last else None
        try:
            if content := _obtain(context, offer, previous, _forced(offer, again)):
                arrived.append((offer, content))
            failures_in_a_row = 0
        except QueuedError as waiting:
            result.queued.append(waiting)
        except FetchError as error:
            result.failures.append(error)
            failures_in_a_row += bool(offer.request) and not isinstance(error, UnavailableError)
        if failures_in_a_row == MAX_FAILURES_IN_A_ROW or len(result.queued) >= MAX_QUEUED or result.retry_after:
            break
        if len(arrived) == FILES_A_COMMIT:
            result.new += _record(context, input_name, arrived)
            arrived = []
    result.new += _record(context, input_name, arrived)


def _obtain(context: Context, offer: Offer, previous: Part | None, forced: bool) -> Part | None:
    key = request_key(offer.request) if offer.request and offer.stamp else None
    shared = SharedReply.load(context.store, key) if key else SharedReply()
    if shared.content and shared.stamp == offer.stamp and not forced:
        return shared.content
    if (data := offer.fetch()) is None:
        return None
    content = archive(context.store, data, previous)
    if key and (reply := SharedReply(stamp=offer.stamp, content=content)) != shared:
        context.store.put(key, reply.encoded())
    return content


def _record(context: Context, input_name: str, arrived: list[tuple[Offer, Part]]) -> int:
    new = set()

    def add(arrivals: Arrivals) -> None:
        for offer, content in arrived:
            file = arrivals.files.setdefault(offer.name, ArrivedFile())
            file.stamp = offer.stamp
            if not file.revisions or file.revisions[-1].checksum != content.checksum:
                file.revisions.append(Revision(checksum=content.checksum, size=content.size, fetched=context.now))
                new.add(offer.name)

    if arrived:
        Arrivals.update(context.store, context.keys.arrivals(input_name), add)
    return len(new)
