"""The settings of the interbank world."""

from dataclasses import dataclass
from datetime import date

from payweir.errors import InputError
from payweir.worlds.settings import FEWEST_PAYMENTS, Settings, check_range

_DAILY_PAYMENTS, _MOST_PAYMENTS = 500_000, 200_000_000
_LABELS = ("detection_probability", "label_delay_days", "label_jitter_days")


@dataclass(frozen=True, kw_only=True)
class InterbankSettings(Settings):
    """The defaults give the paper's size: one day of 500,000 payments, 650 of them fraudulent."""

    payments: int | None = None
    """Exactly how many rows; by default 500,000 for each day."""
    days: int = 1
    """Operating days, which are Monday to Friday."""
    start: date = date(2025, 1, 6)
    fraud_rate: float = 0.0013
    label_delay_days: tuple[float, float] = (0.5 / 24, 4 / 24)
    label_jitter_days: float = 10 / 1440
    paper: bool = False
    """Keep the paper's form, with its leaks."""

    def __post_init__(self) -> None:
        super().__post_init__()
        name = "number of payments, at 500,000 a day," if self.payments is None else "payments"
        check_range(name, self.size, FEWEST_PAYMENTS, _MOST_PAYMENTS, whole=True)
        if self.paper and any(getattr(self, name) != getattr(InterbankSettings, name) for name in _LABELS):
            raise InputError(
                "In the paper's form every fraud is labelled at once. Leave out the settings of labels."
            )

    @property
    def size(self) -> int:
        """How many payments there are."""
        return _DAILY_PAYMENTS * self.days if self.payments is None else self.payments
