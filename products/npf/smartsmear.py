"""Size distributions from the SmartSMEAR API of the University of Helsinki, a month a request."""

from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal

from pydantic import Field

from seafret.fingerprint import fingerprint
from seafret.periods import Window, period_of
from seafret.sources.base import Demand, Offer, Source

CLOCK_OFFSET = timedelta(hours=2)
"""The service keeps UTC+2 all year."""

# Twenty sizes a decade from 1 nm to 1 µm, named in picometres: d316e1 is 3.16 nm.
MANTISSAS = [round(100 * 10 ** (step / 20)) for step in range(20)]
VARIABLES = [f"d{mantissa}e{exponent}" for exponent in (1, 2, 3) for mantissa in MANTISSAS] + ["d100e4"]


class SmartSmear(Source):
    format: Literal["smartsmear"] = "smartsmear"
    table: str = Field(default="HYY_DMPS", pattern=r"^\w+$")
    start: date = Field(ge=date(1990, 1, 1))
    end: date | None = None
    quality: Literal["ANY", "CHECKED"] = "ANY"
    url: str = Field(default="https://smear-backend.2.rahtiapp.fi", pattern=r"^https?://")

    def describe(self) -> str:
        return f"SmartSMEAR table {self.table} from {self.start}"

    def offers(self, demand: Demand) -> list[Offer]:
        local_now = demand.now.replace(tzinfo=None) + CLOCK_OFFSET
        wanted = Window.of_days(self.start, min(self.end or date.max, local_now.date()))
        limit = Window.of_days(self.start, self.end).end if self.end else datetime.max  # noqa: DTZ901
        offers = []
        for month in sorted({period_of(day, "month") for day in wanted.days()}):
            whole = Window.of_period(month)
            asked = Window(max(whole.start, wanted.start), min(whole.end, limit))
            query = self._query(asked)
            request = fingerprint(self.url, query)
            stamp = request if demand.settled(asked.end - CLOCK_OFFSET) else None
            offers.append(Offer(f"{self.table}/{month}.csv", stamp, partial(self._download, query), request, asked))
        return offers

    def _query(self, window: Window) -> list[tuple[str, str]]:
        return [
            *(("tablevariable", f"{self.table}.{variable}") for variable in VARIABLES),
            ("from", window.start.isoformat(timespec="milliseconds")),
            ("to", window.end.isoformat(timespec="milliseconds")),
            ("quality", self.quality),
            ("aggregation", "NONE"),
        ]

    def _download(self, query: list[tuple[str, str]]) -> bytes | None:
        from seafret.sources.web import download

        # A span with no rows comes back as an empty body, without even a header.
        reply = download(f"{self.url.rstrip('/')}/search/timeseries/csv", query)
        return reply if reply.strip() else None
