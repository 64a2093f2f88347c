"""A few held-out payments, worked through: frauds caught, frauds missed and false alerts."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from payweir.detector.report.evidence import Evidence, Flags, Rows
from payweir.detector.wording import reasons
from payweir.models import feature_values

_OF_A_KIND = 3
_DESCRIBED_BY = ("category", "channel", "country", "message_type")


@dataclass(frozen=True)
class Case:
    id: str | None
    """None if it is only a row number, or would name an account."""
    time: datetime
    amount: float
    currency: str | None
    details: list[str]
    score: float
    decision: str
    reasons: list[str]


def worked_cases(evidence: Evidence) -> dict[str, list[Case]]:
    labels, alerted = evidence.trial.labels, evidence.alerted
    kinds = {"caught": labels & alerted, "missed": labels & ~alerted, "false": ~labels & alerted}
    return {kind: _cases(evidence, _spread(evidence, members)) for kind, members in kinds.items()}


def _spread(evidence: Evidence, members: Flags) -> Rows:
    """The middle of each third by score, so that the cases are typical rather than the most flattering."""
    rows = np.flatnonzero(members)
    ranked = rows[np.argsort(-evidence.trial.scores[rows], kind="stable")]
    return np.array(
        [part[len(part) // 2] for part in np.array_split(ranked, _OF_A_KIND) if len(part)], np.int64
    )


def _cases(evidence: Evidence, rows: Rows) -> list[Case]:
    if not len(rows):
        return []
    trial, features = evidence.trial, evidence.trial.features[rows]
    explained = reasons(
        feature_values(trial.model, features), trial.model.contributions(features), evidence.settings
    )
    has_id = not (evidence.reading.numbered or evidence.identifies("id"))
    roles = [role for role in _DESCRIBED_BY if not evidence.identifies(role)]
    return [
        Case(
            id=str(payment["id"]) if has_id else None,
            time=payment["time"],
            amount=payment["amount"],
            currency=payment.get("currency"),
            details=[payment[role] for role in roles if payment.get(role)],
            score=float(trial.scores[row]),
            decision=evidence.decisions[row],
            reasons=[reason.text for reason in why if reason.feature not in evidence.private_features],
        )
        for row, payment, why in zip(rows.tolist(), trial.payments[rows].to_dicts(), explained, strict=True)
    ]
