"""Each alert's reasons, worked out after it is answered and stored so that they outlast its detector."""

from collections.abc import Coroutine, Iterable
from typing import Any

from sqlalchemy import Connection

from payweir.errors import ConflictError
from payweir.journal import Payment, cases, payments_at
from payweir.service.controls.pacing import Pace, repeat
from payweir.service.desk import Desk
from payweir.service.parts import Part
from payweir.service.service import Service

_AT_ONCE = 20


class Reasons(Part):
    def __init__(self, service: Service) -> None:
        self._service, self._through, self._pace = service, 0, Pace(service, share=0.05)

    def open(self, desk: Desk, connection: Connection) -> None:
        self._through = cases.last_explained(connection)

    def tasks(self) -> Iterable[Coroutine[Any, Any, None]]:
        return (repeat(self._explain_some, rest_s=0.5),)

    async def _explain_some(self) -> bool:
        def waiting(connection: Connection) -> dict[int, Payment]:
            return payments_at(connection, cases.unexplained(connection, self._through, limit=_AT_ONCE))

        if not (payments := await self._service.read(waiting)):
            return False
        found, self._through = {}, max(payments)  # one that fails is explained when its case is read
        for seq, payment in payments.items():
            async with self._pace:
                if (reasons := await reasons_now(self._service, payment)) is not None:
                    found[seq] = reasons
        await self._service.command(lambda _, step: cases.store_reasons(step.connection, found))
        return True


async def reasons_now(service: Service, payment: Payment) -> list[str] | None:
    """None if the detector that scored it has left service."""
    try:
        return [reason.text for reason in (await service.explain(payment)).reasons]
    except ConflictError:
        return None
