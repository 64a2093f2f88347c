"""Every rate of a set of alerts, from one confusion matrix."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from payweir.evaluation.rows import Floats, per_row
from payweir.evaluation.undefined import ratio


@dataclass(frozen=True)
class Confusion:
    """
    >>> alerts = Confusion.of([1, 1, 0, 0], [True, False, False, False])
    >>> alerts.precision, alerts.recall, Confusion.of([1, 0], [False, False]).precision
    (1.0, 0.5, None)
    """

    caught: float
    false_alerts: float
    missed: float
    passed: float

    @classmethod
    def of(cls, labels: ArrayLike, alerted: ArrayLike, weights: ArrayLike = 1.0) -> "Confusion":
        """`alerted` is true or false for each row, or the share of the row's payments that were."""
        return cls(*(float(cell.sum()) for cell in cls.cells(labels, alerted, weights)))

    @staticmethod
    def cells(labels: ArrayLike, alerted: ArrayLike, weights: ArrayLike = 1.0) -> list[Floats]:
        """What each row adds to each of the four fields."""
        fraud, alert, weight = per_row(labels, alerted, weights)
        return [side * kind * weight for side in (alert, 1 - alert) for kind in (fraud, 1 - fraud)]

    @property
    def alerts(self) -> float:
        return self.caught + self.false_alerts

    @property
    def precision(self) -> float | None:
        return ratio(self.caught, self.alerts)

    @property
    def recall(self) -> float | None:
        return ratio(self.caught, self.caught + self.missed)

    @property
    def false_positive_rate(self) -> float | None:
        return ratio(self.false_alerts, self.false_alerts + self.passed)

    @property
    def f1(self) -> float | None:
        """None without frauds, as recall is."""
        frauds = self.caught + self.missed
        return 2 * self.caught / (frauds + self.alerts) if frauds else None
