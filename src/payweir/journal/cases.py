"""Cases and their alerts as they stand now. Each step that brought them there is an event in the chain."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict, astuple
from sqlalchemy import Connection, Row, bindparam, func, select, text

from payweir.controls.cases import Alert, Case, CaseState
from payweir.errors import NotFoundError
from payweir.journal.statements import insert_rows, rows_among
from payweir.journal.tables import IS_OPEN, IS_PENDING, alerts, cases

Order = Literal["deadline", "expected_loss", "newest"]

_OPEN_BY_PAYER = f"SELECT {', '.join(Case.__struct_fields__)} FROM cases WHERE {IS_OPEN} AND payer IN"
_ALERTS = select(*(alerts.c[name] for name in Alert.__struct_fields__))
_UPDATE_CASE = cases.update().where(cases.c.id == bindparam("key"))
_UPDATE_ALERT = alerts.update().where(alerts.c.seq == bindparam("key"))
_ORDERS: dict[Order, tuple[Any, ...]] = {
    "deadline": (cases.c.deadline,),
    "expected_loss": (cases.c.currency, cases.c.expected_loss.desc()),
    "newest": (cases.c.id.desc(),),
}


def open_cases_of(connection: Connection, payers: Collection[str]) -> dict[str | None, Case]:
    return {row.payer: _case(row) for row in rows_among(connection, _OPEN_BY_PAYER, list(payers))}


def case_numbered(connection: Connection, number: int) -> Case:
    if (row := connection.execute(cases.select().where(cases.c.id == number)).first()) is None:
        raise NotFoundError(f"There is no case {number}.")
    return _case(row)


def queue(
    connection: Connection, state: CaseState | None, order: Order, *, offset: int, limit: int
) -> tuple[int, list[Case]]:
    """How many cases are in a state, by default any but closed, and a page of them."""
    wanted: list[Any] = [text(IS_OPEN)] * (state != "closed") + [cases.c.state == state] * (state is not None)
    page = cases.select().where(*wanted).order_by(*_ORDERS[order], cases.c.id).offset(offset).limit(limit)
    count = connection.execute(select(func.count()).select_from(cases).where(*wanted)).scalar_one()
    return count, [*map(_case, connection.execute(page))]


def alert_on(connection: Connection, seq: int) -> Alert | None:
    return next(iter(_alerts(connection, _ALERTS.where(alerts.c.seq == seq))), None)


def alerts_in(connection: Connection, case: Case, *, offset: int, limit: int) -> list[Alert]:
    """Those without a verdict come first."""
    ordered = _ALERTS.where(alerts.c.case_id == case.id).order_by(alerts.c.verdict.is_not(None), alerts.c.seq)
    return _alerts(connection, ordered.offset(offset).limit(limit))


def undecided_in(connection: Connection, case: Case) -> list[Alert]:
    undecided = _ALERTS.where(alerts.c.case_id == case.id, alerts.c.verdict.is_(None))
    return _alerts(connection, undecided.order_by(alerts.c.seq))


def newly_overdue(connection: Connection, now: int, *, limit: int) -> list[Alert]:
    due = _ALERTS.where(text(IS_PENDING), alerts.c.deadline <= now)
    return _alerts(connection, due.order_by(alerts.c.deadline).limit(limit))


def insert(connection: Connection, opened: Sequence[Case], raised: Sequence[Alert]) -> None:
    insert_rows(connection, cases, [*map(astuple, opened)])
    insert_rows(connection, alerts, [(*astuple(alert), None) for alert in raised])


def update(connection: Connection, changed: Collection[Case], moved: Collection[Alert] = ()) -> None:
    if changed:
        fields = "state", "closed_at", "deadline", "alerts", "expected_loss"
        connection.execute(_UPDATE_CASE, [_changes(case.id, asdict(case), fields) for case in changed])
    if moved:
        steps = "standing", "overdue", "verdict"
        connection.execute(_UPDATE_ALERT, [_changes(alert.seq, asdict(alert), steps) for alert in moved])


def reasons_for(connection: Connection, seqs: Sequence[int]) -> dict[int, list[str]]:
    """Of those alerts that have been explained."""
    rows = rows_among(
        connection, "SELECT seq, reasons FROM alerts WHERE reasons IS NOT NULL AND seq IN", seqs
    )
    return {seq: msgspec.json.decode(reasons) for seq, reasons in rows}


def unexplained(connection: Connection, after: int, *, limit: int) -> list[int]:
    waiting = select(alerts.c.seq).where(alerts.c.seq > after, alerts.c.reasons.is_(None))
    return list(connection.scalars(waiting.order_by(alerts.c.seq).limit(limit)))


def last_explained(connection: Connection) -> int:
    explained = select(alerts.c.seq).where(alerts.c.reasons.is_not(None))
    return connection.scalar(explained.order_by(alerts.c.seq.desc()).limit(1)) or 0


def store_reasons(connection: Connection, reasons: Mapping[int, list[str]]) -> None:
    if rows := [
        {"key": seq, "reasons": msgspec.json.encode(texts).decode()} for seq, texts in reasons.items()
    ]:
        connection.execute(_UPDATE_ALERT, rows)


def _case(row: Row[Any]) -> Case:
    return Case(**row._asdict())


def _alerts(connection: Connection, query: Any) -> list[Alert]:
    return [Alert(**row._asdict()) for row in connection.execute(query)]


def _changes(key: int, values: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    return {"key": key, **{name: values[name] for name in names}}
