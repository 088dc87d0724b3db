"""HTTP downloads with bounded patience."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter, Retry

from seafret import __version__
from seafret.sources.base import FetchError, refuse_oversize

TIMEOUT_SECONDS = (10, 120)
RETRY = Retry(
    total=3,
    backoff_factor=1,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    raise_on_status=False,
    retry_after_max=120,
)


class _HideQueries(logging.Filter):
    """urllib3 logs each address that it asks for or retries, and a query can hold a token."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = re.sub(r"\?\S+", "?...", record.getMessage()), ()
        return True


for _name in ("urllib3.connectionpool", "urllib3.connection", "urllib3.util.retry"):
    logging.getLogger(_name).addFilter(_HideQueries())


def without_secrets(url: str) -> str:
    """Drop the login and the query, either of which can hold a credential."""
    address = urlsplit(url)
    return f"{address.scheme}://{address.netloc.rpartition('@')[2]}{address.path}"


def revision_stamp(url: str) -> str | None:
    """Return what the server says of a file's revision, if it says anything."""
    with _request("HEAD", url) as reply:
        validator = reply.headers.get("ETag") or reply.headers.get("Last-Modified")
        return f"{validator} {reply.headers.get('Content-Length')}" if reply.ok and validator else None


def download(url: str, query: Sequence[tuple[str, str]] = ()) -> bytes:
    where = without_secrets(url)
    with _request("GET", url, query) as reply:
        if not reply.ok:
            remedy = "Check the input's settings." if reply.status_code < 500 else "The next run tries again."
            raise FetchError(f"{where} answered {reply.status_code} {reply.reason}. {remedy}")
        body = bytearray()
        for chunk in reply.iter_content(2**20):
            body += chunk
            refuse_oversize(where, len(body))
    if body[:100].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        raise FetchError(f"{where} sent a web page and not data. Check the address, and whether it needs a login.")
    return bytes(body)


@contextmanager
def _request(method: str, url: str, query: Sequence[tuple[str, str]] = ()) -> Iterator[requests.Response]:
    try:
        with requests.Session() as session:
            session.headers["User-Agent"] = f"seafret/{__version__}"
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=RETRY))
            with session.request(method, url, params=query, timeout=TIMEOUT_SECONDS, stream=True) as reply:
                yield reply
    except requests.RequestException as error:
        # The library's own message repeats the whole address.
        raise FetchError(
            f"{without_secrets(url)} gave no whole answer ({type(error).__name__}). "
            "Check the address and the network; the next run tries again."
        ) from None
