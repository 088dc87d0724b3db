"""Wait in a provider's queue without holding a worker."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from airflow.triggers.base import BaseTrigger, TriggerEvent

from seafret.errors import SeafretError
from seafret.sources.base import QueuedError, polling_delays


class CdsQueueTrigger(BaseTrigger):
    """Fires once any of the jobs has left the queue. The task then finds out how it ended."""

    def __init__(self, jobs: list[str], retry_after: float) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.jobs = jobs
        self.retry_after = retry_after

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.{type(self).__name__}", {"jobs": self.jobs, "retry_after": self.retry_after}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        pause = self.retry_after
        for delay in polling_delays():
            await asyncio.sleep(max(delay, pause))
            try:
                if not await asyncio.to_thread(self._all_waiting):
                    break
                pause = 0
            except QueuedError as told_to_wait:
                pause = told_to_wait.retry_after
            except SeafretError:
                break
        yield TriggerEvent({"jobs": self.jobs})

    def _all_waiting(self) -> bool:
        from seafret.sources.cds import is_waiting

        return bool(self.jobs) and all(map(is_waiting, self.jobs))
