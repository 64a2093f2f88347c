"""The one place where errors become HTTP answers, as RFC 9457 has them."""

import logging
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from litestar.exceptions import HTTPException

from payweir.errors import (
    BusyError,
    ConflictError,
    InputError,
    NotFoundError,
    TooLargeError,
    UnavailableError,
)
from payweir.payments import mask_cards
from payweir.service.metrics import Metrics

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_LONGEST_DETAIL = 2000
_STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InputError: 422,
    BusyError: 429,
    UnavailableError: 503,
}


class Problem(msgspec.Struct):
    """Why a request was refused."""

    status: int
    title: str
    detail: str


class Refusal(NamedTuple):
    problem: Problem
    headers: dict[str, str]


def problem_of(error: Exception) -> Problem:
    if isinstance(error, HTTPException):
        faults: list[Any] = error.extra if isinstance(error.extra, list) else []
        named = "; ".join(f"{fault.get('key')}: {fault.get('message')}" for fault in faults)
        status, detail = error.status_code, named or error.detail
    else:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)
        detail = "The service failed. Its log says where." if status == 500 else str(error)
    return Problem(status, HTTPStatus(status).phrase, mask_cards(detail)[:_LONGEST_DETAIL])


def refusal_of(error: Exception, route: str | None, metrics: Metrics) -> Refusal:
    """Also count and log it. `route` is the path's template, since the path may hold an id."""
    problem = problem_of(error)
    metrics.refusals.labels(problem.status).inc()
    facts = {"facts": {"status": problem.status, "route": route}}
    if problem.status in (429, 503):  # these come in floods, and the writer logs their cause
        return Refusal(problem, {"Retry-After": "1"})
    if problem.status == 500:
        log.error("A request failed.", exc_info=error, extra=facts)
    else:
        log.info("A request was refused.", extra=facts)
    return Refusal(problem, dict(error.headers or {}) if isinstance(error, HTTPException) else {})
