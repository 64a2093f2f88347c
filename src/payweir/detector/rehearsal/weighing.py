"""How much a detector with labels should heed its rehearsal, judged on held-out real payments."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from payweir.detector.rehearsal.staging import Staged
from payweir.detector.selection import FEWEST_OF_A_CLASS, Selection
from payweir.detector.settings import Rehearsal
from payweir.evaluation import Curve
from payweir.models import Blend, Examples, Fitted, Forest, Rehearsed, Scores, attack_forest, joined

_WORTH_IN_FRAUDS, _LARGEST_SHARE = 150, 0.9
"""Attacks get at most the share that so many frauds are of the real ones."""
_LAGS = {**dict.fromkeys((0.0, 1.0, 2.0, 3.0), 0.001), **dict.fromkeys((4.0, 5.0, 6.0, 8.0, 12.0), 0.005)}
"""For each lag, the held-out AUPRC that it may cost. A guard is worth much, and a keener one little more."""


@dataclass(frozen=True)
class Weighing:
    rehearsal: Rehearsal
    earlier: Forest
    whole: Forest

    @classmethod
    def of(
        cls, staged: Staged, own: Fitted, examples: Examples, selection: Selection, *, seed: int
    ) -> "Weighing | None":
        """`own` learned from the `examples` before the held-out ones. None if too little was staged before them."""
        earlier = staged.examples.only(slice(staged.before_cut))
        if min(earlier.labels.sum(), (~earlier.labels).sum()) < FEWEST_OF_A_CLASS:
            return None
        cut = selection.held_out_from
        held_out, weights = examples.only(slice(cut, None)), selection.weights[cut:]
        fraud_rate = float(np.average(examples.labels[:cut], weights=selection.weights[:cut]))
        with ThreadPoolExecutor() as pool:
            attacks, whole = pool.map(
                partial(attack_forest, fraud_rate=fraud_rate, seed=seed), (earlier, staged.examples)
            )
        raws, frauds = (own.raw(held_out.features), attacks.raw(held_out.features)), held_out.labels

        def auprc(raw: Scores) -> float:
            return Curve.of(frauds, raw, weights).auprc or 0.0

        # The fewer the frauds, the less a small loss on them says against the attacks.
        shares = min(_LARGEST_SHARE, _WORTH_IN_FRAUDS / selection.frauds) * np.array([0, 0.25, 0.5, 1])
        share = max(
            shares.tolist(), key=lambda share: auprc(joined(*raws, share, np.inf)) + share / frauds.sum()
        )
        mixed = joined(*raws, share, np.inf)

        def cost(lag: float) -> float:
            """Of the guard's false alerts alone. Those are many, so luck with a few frauds cannot excuse it."""
            return auprc(mixed) - auprc(np.where(frauds, mixed, joined(*raws, share, lag)))

        lag = next((lag for lag, price in _LAGS.items() if cost(lag) <= price), None)
        rehearsal = Rehearsal(
            tactics=staged.tactics, share=0 if lag is None else share, lag=lag, auprc_without=auprc(raws[0])
        )
        return cls(rehearsal, attacks, whole)

    def joined_to(self, own: Fitted, *, in_trial: bool = False) -> Fitted:
        """`own` with a forest of all the attacks, or of those before the trial."""
        assert isinstance(own, Blend), "only the default model rehearses"
        if (lag := self.rehearsal.lag) is None:
            return own
        return Rehearsed(own.forest, self.earlier if in_trial else self.whole, self.rehearsal.share, lag)
