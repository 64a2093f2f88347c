"""Background work that leaves the interpreter to payments."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from payweir.errors import UnavailableError
from payweir.service.service import Service


async def repeat(step: Callable[[], Awaitable[object]], *, rest_s: float) -> None:
    """Take the step for ever, resting whenever it finds nothing to do or the journal is out of reach."""
    while True:
        found_work: object = False
        with suppress(UnavailableError):
            found_work = await step()
        await asyncio.sleep(0 if found_work else rest_s)


@asynccontextmanager
async def paced(service: Service, *, share: float) -> AsyncIterator[None]:
    """If the journal grew during the block, rest so that such blocks take only this share of the time."""
    began, head = time.perf_counter(), journal_end(service)
    yield
    if journal_end(service) != head:
        await asyncio.sleep((time.perf_counter() - began) * (1 / share - 1))


def journal_end(service: Service) -> int:
    """The `seq` of the latest event."""
    service.writer.check_ready()
    return 0 if (desk := service.writer.desk) is None else desk.head.seq


def now_us() -> int:
    return time.time_ns() // 1000
