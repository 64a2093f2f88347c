"""How the two accounts behaved in the latest completed period, as feature expressions in a fixed order."""

from collections.abc import Iterator

from payweir.errors import TrainingError
from payweir.models.protocol import Offer
from payweir.payments import parse_duration

SENDER, RECEIVER = slice(0, 7), slice(7, 14)
FREQUENCY, AMOUNTS = slice(0, 3), slice(3, 7)
"""The two parts of either profile."""
DEVIATIONS = slice(4, 14, 7)
"""The standard deviation in each profile."""
ZSCORES, AMOUNT, WIDTH = slice(14, 16), 16, 17

_PERIODS = ("30d", "14d", "7d", "3d", "1d", "6h", "1h", "10m", "1m")
_FEWEST_PERIODS = 3


def period_for(span_s: float) -> str:
    """The paper's month, or the longest shorter period that the history holds three times.

    >>> [period_for(days * 86_400) for days in (180, 22, 0.9)]
    ['30d', '7d', '6h']
    """
    fitting = (period for period in _PERIODS if _FEWEST_PERIODS * parse_duration(period) <= span_s * 1e6)
    return next(fitting, _PERIODS[-1])


def profile_features(offer: Offer) -> list[str]:
    """The sender's profile, the receiver's, the amount's z-score in each, and the amount."""
    ends = [
        pair
        for pair in (("payer", "payee"), ("sender_bank", "receiver_bank"))
        if set(pair) <= set(offer.columns)
    ]
    if not ends:
        raise TrainingError(
            "Behaviour profiles need both ends of each payment. Name them with --col payer=NAME, and "
            "--col payee=NAME or --col merchant=NAME."
        )
    (sender, receiver), period = ends[0], period_for(offer.span_s)
    last = f"last {period}"

    def unit(reach: str) -> str:
        """One mixture serves every currency, so money is then in that currency's usual amounts."""
        return f" / exp(mean(all, {reach}, of=log(abs(amount))))" if "currency" in offer.columns else ""

    def profile(key: str, other: str) -> Iterator[str]:
        payments, partners = f"count({key}, {last})", f"distinct({key}, {other}, {last})"
        yield from (payments, partners, f"{partners} / {payments}")
        yield from (f"{statistic}({key}, {last}){unit(last)}" for statistic in ("mean", "std", "min", "max"))

    zscores = [f"zscore({key}, {last})" for key in (sender, receiver)]
    return [*profile(sender, receiver), *profile(receiver, sender), *zscores, "amount" + unit(f"~{period}")]
