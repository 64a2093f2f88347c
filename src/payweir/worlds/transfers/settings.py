"""The settings of the transfers world."""

from dataclasses import dataclass

from payweir.worlds.settings import FEWEST_PAYMENTS, Settings, check_range

_MOST_PAYMENTS = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class TransferSettings(Settings):
    """The defaults give the paper's six months and its share of fraud, at a ninetieth of its size."""

    payments: int = 5_000_000
    """Exactly how many rows. There are as many customers as make that number."""
    days: int = 181
    fraud_rate: float = 0.000088
    label_delay_days: tuple[float, float] = (1, 14)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("payments", self.payments, FEWEST_PAYMENTS, _MOST_PAYMENTS, whole=True)
