"""Computing journalled decisions again, from a detector's history and the journal alone."""

from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection, func, select

from payweir import progress
from payweir.errors import InputError
from payweir.features import Block
from payweir.journal import Payment, events_of
from payweir.journal.erasure import Erasures
from payweir.journal.tables import payments as payment_table
from payweir.service.controls.rerunning import rulings_again
from payweir.service.served import DETECTOR, Served, matrix_of
from payweir.service.tracks import Track

_NAMED = 5
_ROUNDING = 1e-12  # processors differ in the last bits of exp


@dataclass
class Replay:
    matched: int = 0
    """Both the features and the score came out the same."""
    from_stored_features: int = 0
    """The score follows from the stored features, but those looked back on payments that were erased."""
    differing: int = 0
    first_differing: list[str] = field(default_factory=list)
    by_other_detectors: int = 0
    same_decisions: int = 0
    """The policy of its day gave the same ruling from the stored score."""
    decisions_after_erasure: int = 0
    """It gave another, but rules and lists may have read what was erased since."""


def replay(served: Served, connection: Connection, *, since: int, until: int) -> Replay:
    """Check the decisions on payments from `since` to just before `until`. No snapshot is trusted."""
    versions = dict.fromkeys(event.facts()["version"] for event in events_of(connection, DETECTOR))
    if served.version not in versions:
        raise InputError(
            f"This detector, {served.version}, was never in service on this journal. "
            f"Those that were: {', '.join(versions) or 'none'}."
        )
    in_period = payment_table.c.time >= since, payment_table.c.time < until
    last = connection.scalar(select(func.max(payment_table.c.seq)).where(*in_period)) or 0
    track, result, after_erasure = Track.from_history(served, served.plan, connection), Replay(), False
    with progress.task("Replaying", max(0, last - track.head.seq)) as advance:
        for payments, block in track.follow(connection, last):
            after_erasure = after_erasure or any(payment.is_erased for payment in payments)
            wanted = np.array(
                [each.answer is not None and since <= each.record["time"] < until for each in payments]
            )
            own = wanted & np.array([each.detector == served.version for each in payments])
            if own.any():
                _compare(served, payments, block, own, result, after_erasure)
            advance(len(payments))
    decided = select(func.count()).where(
        *in_period, payment_table.c.score.is_not(None), payment_table.c.seq <= last
    )
    checked = result.matched + result.from_stored_features + result.differing
    result.by_other_detectors = connection.execute(decided).scalar_one() - checked
    first = connection.scalar(select(func.min(payment_table.c.seq)).where(*in_period)) or 1
    _compare_rulings(served, connection, range(first, last + 1), range(since, until), result)
    return result


def _compare_rulings(
    served: Served, connection: Connection, seqs: range, period: range, result: Replay
) -> None:
    erasures = Erasures.of(connection)
    for payment, is_same in rulings_again(served, connection, after=seqs.start - 1, through=seqs.stop - 1):
        if payment.detector != served.version or payment.record["time"] not in period:
            continue
        if is_same:
            result.same_decisions += 1
        elif payment.seq >= erasures.first:
            result.decisions_after_erasure += 1
        elif payment.record["id"] not in result.first_differing:
            result.differing += 1
            result.first_differing = [*result.first_differing, payment.record["id"]][:_NAMED]


def _compare(
    served: Served,
    payments: list[Payment],
    block: Block,
    own: np.ndarray,
    result: Replay,
    after_erasure: bool,
) -> None:
    decided = [payments[place] for place in np.flatnonzero(own)]
    stored = matrix_of([payment.features or b"" for payment in decided])
    answers = [payment.answer or {} for payment in decided]
    answered = [(answer["score"], answer.get("evidence", answer["score"])) for answer in answers]
    follows = np.isclose(served.scores(stored), answered, rtol=_ROUNDING, atol=0).all(axis=1)
    again = block.matrix(own)
    same = ((again == stored) | (np.isnan(again) & np.isnan(stored))).all(axis=1)
    differs = ~follows if after_erasure else ~(follows & same)
    result.matched += int((follows & same).sum())
    result.from_stored_features += int((~differs & ~same).sum())
    result.differing += int(differs.sum())
    named = np.flatnonzero(differs)[: _NAMED - len(result.first_differing)]
    result.first_differing += [decided[place].record["id"] for place in named]
