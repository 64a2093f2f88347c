"""The settings of the retail world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from payweir.errors import InputError
from payweir.worlds.drift import Phase, check_schedule, parse_schedule, steady
from payweir.worlds.settings import FEWEST_PAYMENTS, Settings, check_range

PRESETS: dict[str, Mapping[str, Any]] = {
    "tiny": {"accounts": 2_000, "fraud_rate": 0.01},
    "small": {"accounts": 20_000},
    "small_long": {"accounts": 8_000, "days": 90, "activity": 0.278},
    "full": {"accounts": 200_000},
}

_MOST_PAYMENTS = 500_000_000
_WHOLE_NUMBERS = {
    "payments": (FEWEST_PAYMENTS, _MOST_PAYMENTS),
    "accounts": (10, 100_000_000),
}
_NUMBERS = {
    "activity": (0.001, 10_000),
    "ring_share": (0, 1),
    "friendly_delay_factor": (0, 100),
    "noise": (0, 5),
    "merchants_per_account": (0, 10),
    "transfer_share": (0, 0.9),
}
_OPTIONAL = ("payments", "accounts", "ring_share")


@dataclass(frozen=True, kw_only=True)
class RetailSettings(Settings):
    """The defaults give about 200,000 payments by 20,000 accounts over 30 days."""

    payments: int | None = None
    """Exactly how many rows; by default, as many as the accounts happen to make."""
    accounts: int | None = None
    """By default as many as make `payments` at the given activity, or else 20,000."""
    activity: float = 0.333
    """Honest payments per account and day. It has no effect if `payments` and `accounts` are both set."""
    ring_share: float | None = None
    """The share of fraud that rings commit; by default every scenario has an equal part."""
    drift: str | Sequence[Phase] | None = None
    """Phases, or text that `parse_schedule` reads, such as "switch"."""
    friendly_delay_factor: float = 1.5
    noise: float = 0.4
    """Scales the honest behaviour that looks like fraud."""
    merchants_per_account: float = 0.05
    transfer_share: float = 0.05
    paper: bool = False
    """Keep the give-aways of the paper's generator."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, limits in (_WHOLE_NUMBERS | _NUMBERS).items():
            if getattr(self, name) is not None or name not in _OPTIONAL:
                check_range(name, getattr(self, name), *limits, whole=name in _WHOLE_NUMBERS)
        if self.drift is not None and self.ring_share is not None:
            raise InputError("Give a ring share or a drift schedule, not both: a schedule sets its own mix.")
        check_schedule(self.phases)
        expected = self.account_count * self.activity * self.days
        if self.payments is None and not FEWEST_PAYMENTS <= expected <= _MOST_PAYMENTS:
            raise InputError(
                f"These accounts, days and activity make about {expected:,.0f} payments, but a world has "
                f"from {FEWEST_PAYMENTS} to {_MOST_PAYMENTS:,}. Change one of them, or set the payments."
            )
        check_range(
            "number of accounts that these payments need", self.account_count, *_WHOLE_NUMBERS["accounts"]
        )

    @classmethod
    def from_preset(cls, name: str, **changes: Any) -> Self:
        """One of the paper's sizes, with changes. Setting `payments` lets the accounts follow."""
        if name not in PRESETS:
            raise InputError(f"Unknown preset {name!r}. Choose from: {', '.join(PRESETS)}.")
        resized = {} if changes.get("payments") is None else {"accounts": None}
        return cls(**{**PRESETS[name], **resized, **changes})

    @property
    def account_count(self) -> int:
        """How many honest accounts there are."""
        if self.accounts is not None:
            return self.accounts
        return 20_000 if self.payments is None else max(10, round(self.payments / self.activity / self.days))

    @property
    def phases(self) -> tuple[Phase, ...]:
        """The drift schedule, however it was given."""
        if self.drift is None:
            return steady(self.ring_share)
        return parse_schedule(self.drift) if isinstance(self.drift, str) else tuple(self.drift)
