"""The queue of cases, verdicts, and what senders say of payments that were stopped."""

from collections import defaultdict
from functools import partial
from typing import Annotated, Any, Literal

from litestar import get, post
from litestar.params import JSONBody, PathParameter, QueryParameter
from msgspec import Meta, Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from payweir.controls.cases import Alert, Case, CaseState
from payweir.controls.document import Action, Note
from payweir.journal import Event, Payment, cases, events_about, payments_at
from payweir.payments import mask_cards
from payweir.payments.clock import as_datetime
from payweir.service.access import Actor, TheService, open_to
from payweir.service.bodies import Id
from payweir.service.controls.casework import STEPS, Casework
from payweir.service.controls.reasons import reasons_now
from payweir.service.hot_route import SENDERS
from payweir.service.routes.paging import Limit, Offset
from payweir.service.routes.policy import READERS
from payweir.service.service import Service

Number = Annotated[int, PathParameter(ge=0, le=2**53)]
_TIMES = ("opened_at", "closed_at", "raised_at", "deadline")


class Finding(Struct, forbid_unknown_fields=True):
    """A verdict on the payments that the analyst has seen. Any other stays in the case."""

    verdict: Literal["honest", "fraud"]
    payments: Annotated[list[Id], Meta(min_length=1, max_length=1000)]
    note: Note = ""


class ChallengeResult(Struct):
    """Whether the customer proved who they are."""

    id: Id
    passed: bool


class Fallback(Struct):
    """What a sender decided by itself, for lack of an answer in time."""

    id: Id
    decision: Action


@get("/v1/cases", opt=open_to(*READERS))
async def list_cases(
    service: TheService,
    wanted: Annotated[
        CaseState | None, QueryParameter(name="state", description="By default, all but closed.")
    ] = None,
    order: Annotated[
        cases.Order, QueryParameter(description="Losses are ranked within each currency.")
    ] = "deadline",
    offset: Offset = 0,
    limit: Limit = 100,
) -> dict[str, Any]:
    """Give a page of the queue."""
    total, page = await service.read(
        partial(cases.queue, state=wanted, order=order, offset=offset, limit=limit)
    )
    return {"total": total, "cases": [*map(_with_times, page)]}


@get("/v1/cases/{number:int}", opt=open_to(*READERS))
async def read_case(
    service: TheService, number: Number, offset: Offset = 0, limit: Limit = 20
) -> dict[str, Any]:
    """Give a case and a page of its payments, each with its reasons and history. Undecided ones come first."""

    def read(
        connection: Connection,
    ) -> tuple[Case, list[tuple[Alert, Payment, list[str] | None, list[Event]]]]:
        case = cases.case_numbered(connection, number)
        alerts, steps = cases.alerts_in(connection, case, offset=offset, limit=limit), defaultdict(list)
        seqs = [alert.seq for alert in alerts]
        for event in events_about(connection, seqs, *STEPS):
            steps[event.about].append(event)
        payments, reasons = payments_at(connection, seqs), cases.reasons_for(connection, seqs)
        return case, [
            (alert, payments[alert.seq], reasons.get(alert.seq), steps[alert.seq]) for alert in alerts
        ]

    case, page = await service.read(read)
    return _with_times(case) | {"payments": [await _payment_shown(service, *each) for each in page]}


@post("/v1/cases/{number:int}/verdict", status_code=200, opt=open_to("analyst", "admin"))
async def give_verdict(
    service: TheService, actor: Actor, number: Number, data: JSONBody[Finding]
) -> dict[str, Any]:
    """Release honest payments, or reject frauds. It becomes their label. A second verdict on one gets 409."""
    ids, note = [*map(service.intake.stored_id, data.payments)], mask_cards(data.note)
    await service.command(partial(service.part(Casework).settle, number, ids, data.verdict, note, actor))
    return _with_times(await service.read(partial(cases.case_numbered, number=number)))


@post("/v1/challenges", status_code=200, opt=open_to(*SENDERS))
async def end_challenge(service: TheService, actor: Actor, data: JSONBody[ChallengeResult]) -> dict[str, Any]:
    """Say how a challenge ended. If it was passed the payment is released; if not, it waits for an analyst."""
    payment, casework = await service.payment(data.id), service.part(Casework)
    await service.command(partial(casework.end_challenge, payment, data.passed, actor))
    return {"id": data.id} | await service.read(partial(casework.standing, payment=payment))


@post("/v1/fallbacks", status_code=200, opt=open_to(*SENDERS))
async def report_fallback(service: TheService, actor: Actor, data: JSONBody[Fallback]) -> dict[str, Any]:
    """Say what was decided without an answer. Send the payment itself first."""
    payment, casework = await service.payment(data.id), service.part(Casework)
    await service.command(partial(casework.fall_back, payment, data.decision, actor))
    return {"id": data.id} | await service.read(partial(casework.standing, payment=payment))


async def _payment_shown(
    service: Service, alert: Alert, payment: Payment, reasons: list[str] | None, steps: list[Event]
) -> dict[str, Any]:
    record, own = payment.record, _with_times(alert)
    return {
        "id": service.intake.given_id(record),
        "time": as_datetime(record["time"]),
        **{name: record.get(name) for name in ("payee", "device", "channel")},
        "status": payment.status,
        "label": payment.label,
        **(payment.answer or {}),
        **{name: value for name, value in own.items() if name not in ("seq", "case_id", "payment")},
        "reasons": await reasons_now(service, payment) if reasons is None else reasons,
        "history": [
            {"kind": step.kind, "at": as_datetime(step.at), "by": step.actor}
            | step.facts()
            | step.personal_fields()
            for step in steps
        ],
    }


def _with_times(row: Case | Alert) -> dict[str, Any]:
    return {
        name: as_datetime(value) if value and name in _TIMES else value for name, value in asdict(row).items()
    }


ROUTES = [list_cases, read_case, give_verdict, end_challenge, report_fallback]
