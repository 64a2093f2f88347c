"""The bodies of requests and answers."""

from typing import Annotated, Any, Literal

import litestar
import msgspec
from litestar.exceptions import ClientException
from msgspec import Meta, Struct

from payweir.service.problems import Problem

LARGEST_PAYMENT, LARGEST_BODY = 2**16, 2**22
"""In bytes."""

_decode = msgspec.json.Decoder(dict[str, Any]).decode
Request = litestar.Request[Any, Any, Any]
Id = Annotated[str | int, Meta(description="The payment's own, as its sender gave it.")]


class PaymentFields(Struct, kw_only=True):
    """A payment, in the payment table's names. Its other columns may be given too; unknown fields are ignored."""

    id: Annotated[str | int, Meta(description="Unique. A retry repeats it.")]
    time: Annotated[str, Meta(description="ISO 8601, such as 2026-03-02T09:00:00Z.")]
    amount: Annotated[float, Meta(description="Negative for a refund.")]
    payer: str | None = None
    payee: str | None = None
    merchant: Annotated[str | None, Meta(description="In place of payee.")] = None
    device: str | None = None
    currency: str | None = None
    category: str | None = None
    channel: str | None = None
    country: str | None = None
    status: Literal["approved", "declined", "blocked"] = "approved"


class Batch(Struct):
    """Up to 1,000 payments, decided in this order."""

    payments: list[PaymentFields]


class Answer(Struct, kw_only=True):
    """A decision."""

    id: Id
    score: Annotated[float, Meta(description="The probability of fraud.")]
    decision: Literal["release", "hold", "block"]
    detector: Annotated[str, Meta(description="The version of the detector that scored it.")]
    evidence: Annotated[float | None, Meta(description="If lower, the score that real labels bear out.")] = (
        None
    )
    policy: Annotated[int, Meta(description="The version of the policy that decided it.")]
    hold_means: Annotated[
        Literal["wait", "challenge", "release"] | None, Meta(description="With a hold, what to do meanwhile.")
    ] = None
    fired: Annotated[list[str], Meta(description="The lists and rules that matched.")] = []
    shadow: Annotated[list[str], Meta(description="Those that matched in shadow, and changed nothing.")] = []
    skipped: Annotated[
        dict[str, list[str]], Meta(description="Rules without a value, and the fields that they lacked.")
    ] = {}
    observed: Annotated[
        str | None, Meta(description="With --observe, what the decision would have been.")
    ] = None


class Result(Struct):
    """The fields of an Answer, or only `problem`."""

    id: Id | None = None
    score: float | None = None
    decision: str | None = None
    problem: Problem | None = None


class Answers(Struct):
    """A result for each payment, in order."""

    results: list[Result]


class Standing(Struct):
    """The first answer, if the payment was decided, and where the payment stands now."""

    id: Id
    time: str
    status: Literal["approved", "declined", "blocked"]
    label: int | None
    label_time: Annotated[str | None, Meta(description="From when it counts as fraud.")]
    score: float | None = None
    decision: str | None = None


class Label(Struct):
    """Whether a payment was fraud. A later label corrects an earlier one."""

    id: Id
    label: Annotated[int | bool | str | None, Meta(description="1 for fraud, 0 for not, null for unknown.")]
    label_time: Annotated[str | int | float | None, Meta(description="By default the engine's clock.")] = None


class Outcome(Struct):
    """How a payment ended."""

    id: Id
    status: Annotated[str, Meta(description="approved, declined or blocked.", min_length=1)]


def fields_of(body: bytes) -> dict[str, Any]:
    """A JSON object, whose values are then read as a file's cells would be."""
    try:
        return _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        cause = "It is nested too deeply" if isinstance(error, RecursionError) else error
        raise ClientException(detail=f"The body is not a JSON object. {cause}.") from None


class JsonRequest(Request):
    """Every route reads JSON as the payment route does."""

    async def json(self) -> dict[str, Any]:
        return fields_of(await self.body())
