"""The feature language's aggregates, written straight from their definition: a rescan for every payment."""

import math
import statistics
from dataclasses import dataclass

SECOND = 1_000_000


@dataclass(frozen=True)
class Aggregate:
    function: str
    key: tuple[str, ...]
    seconds: int | None = None
    fading: bool = False
    completed: bool = False
    filed_under: tuple[str, ...] | None = None
    among: str | None = None
    above: float | None = None
    column: str = "device"

    def __str__(self):
        parts = ["+".join(self.key) + (f" as {'+'.join(self.filed_under)}" if self.filed_under else "")]
        parts += [self.column] * (self.function == "distinct")
        parts += [f"{'~' * self.fading}{'last ' * self.completed}{self.seconds}s"] * (
            self.seconds is not None
        )
        parts += [f"among={self.among}"] * (self.among is not None)
        parts += [f"where=amount > {self.above}"] * (self.above is not None)
        return f"{self.function}({', '.join(parts)})"


def column(aggregate, payments):
    """`payments` are dicts with times in microseconds, in any order."""
    order = sorted(range(len(payments)), key=lambda row: payments[row]["time"])
    values = {
        row: _value(aggregate, payments[row], [payments[earlier] for earlier in order[:place]])
        for place, row in enumerate(order)
    }
    return [values[row] for row in range(len(payments))]


def _reaches(aggregate, time, now):
    if aggregate.seconds is None or aggregate.fading:
        return True
    span = aggregate.seconds * SECOND
    return time // span == now // span - 1 if aggregate.completed else time >= now - span


def _seen(aggregate, payment, earlier):
    """(when it was seen, the payment) for each that counts, oldest first."""
    function, now = aggregate.function, payment["time"]
    velocity = function == "since_last" or (function in ("count", "sum", "distinct") and aggregate.seconds)
    among = aggregate.among or ("attempts" if velocity else "approved")
    if among == "frauds":
        known = [(other["label_time"], other) for other in earlier if other["label_time"] is not None]
        seen = sorted((pair for pair in known if pair[0] <= now), key=lambda pair: pair[0])
    else:
        seen = [(other["time"], other) for other in earlier if among in ("attempts", other["status"])]
    wanted = [payment[name] for name in aggregate.key]
    of_money = function not in ("count", "distinct", "age", "since_last")
    return [
        (time, other)
        for time, other in seen
        if [other[name] for name in aggregate.filed_under or aggregate.key] == wanted
        and _reaches(aggregate, time, now)
        and (aggregate.above is None or other["amount"] > aggregate.above)
        and (not of_money or other["currency"] == payment["currency"])
    ]


def _value(aggregate, payment, earlier):
    if any(payment[name] is None for name in aggregate.key):
        return None
    seen, now = _seen(aggregate, payment, earlier), payment["time"]
    amounts = [other["amount"] for _, other in seen]
    weights = [
        math.exp((time - now) / aggregate.seconds / SECOND) if aggregate.fading else 1 for time, _ in seen
    ]
    weighted = [weight * amount for weight, amount in zip(weights, amounts, strict=True)]
    match aggregate.function:
        case "count":
            return math.fsum(weights)
        case "sum":
            return math.fsum(weighted)
        case "distinct":
            latest = {
                other[aggregate.column]: weight for (_, other), weight in zip(seen, weights, strict=True)
            }
            return math.fsum(weight for value, weight in latest.items() if value is not None)
    if not seen:
        return None
    mean = math.fsum(weighted) / math.fsum(weights)
    if not aggregate.fading:
        std = statistics.stdev(amounts) if len(amounts) > 1 else None
    elif len(set(amounts)) == 1:
        std = 0
    else:
        std = math.sqrt(statistics.fmean([(amount - mean) ** 2 for amount in amounts], weights))
    return {
        "mean": mean,
        "std": std,
        "zscore": (payment["amount"] - mean) / std if std else None,
        "max": max(weighted),
        "min": min(amounts),
        "first": amounts[0],
        "previous": amounts[-1],
        "age": (now - seen[0][0]) / SECOND,
        "since_last": (now - seen[-1][0]) / SECOND,
    }[aggregate.function]
