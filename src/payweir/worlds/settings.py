"""The settings that every world has. With the seed, they fix every bit of it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from numbers import Integral, Real
from typing import Any

from payweir.errors import InputError
from payweir.worlds.clock import DAY

FEWEST_PAYMENTS = 100


@dataclass(frozen=True, kw_only=True)
class Settings:
    """A world's own class changes the defaults that do not suit it, and checks its `payments`."""

    seed: int = 0
    days: int = 30
    start: date = date(2025, 1, 1)
    fraud_rate: float = 0.005
    detection_probability: float = 0.95
    """The chance that an event is ever reported."""
    label_delay_days: tuple[float, float] = (7, 30)
    """The range of an event's wait for its report."""
    label_jitter_days: float = 2
    """The most that each payment of an event waits on top of that."""

    def __post_init__(self) -> None:
        check_range("seed", self.seed, 0, math.inf, whole=True)
        check_range("days", self.days, 1, 36_500, whole=True)
        if not (isinstance(self.start, date) and 1900 <= self.start.year <= 2200):
            raise InputError(f"The start must be a date in the years 1900 to 2200, not {self.start}.")
        if not (isinstance(self.fraud_rate, Real) and 0 < self.fraud_rate < 0.5):
            raise InputError(
                f"The fraud rate must be above 0 and below 0.5, not {self.fraud_rate!r}. For 1%, write 0.01."
            )
        check_range("detection probability", self.detection_probability, 0, 1)
        if not (isinstance(self.label_delay_days, Sequence) and len(self.label_delay_days) == 2):
            raise InputError(f"The label delay must be a pair like (7, 30), not {self.label_delay_days!r}.")
        shortest, longest = self.label_delay_days
        check_range("shortest label delay, in days,", shortest, 0, 3_650)
        check_range("longest label delay, in days,", longest, shortest, 3_650)
        check_range("label jitter, in days,", self.label_jitter_days, 0, 3_650)

    @property
    def period(self) -> tuple[int, int]:
        """The start of the first day, and the moment `days` days later, in seconds since 1970."""
        start = (self.start.toordinal() - date(1970, 1, 1).toordinal()) * DAY
        return start, start + self.days * DAY


def check_range(name: str, value: Any, lowest: float, highest: float, *, whole: bool = False) -> None:
    """Refuse a setting that is not a number in this range."""
    if not isinstance(value, Integral if whole else Real) or not lowest <= float(value) <= highest:
        kind = "a whole number" if whole else "a number"
        limits = f"of {lowest:,} or more" if highest == math.inf else f"from {lowest:,} to {highest:,}"
        raise InputError(f"The {name.replace('_', ' ')} must be {kind} {limits}, not {value!r}.")
