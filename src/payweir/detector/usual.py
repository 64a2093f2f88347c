"""What each feature usually is, for reasons to compare a payment with."""

import numpy as np

from payweir.models import Examples

_MOST_ROWS, _RAREST = 10_000, 0.02


def usual_values(examples: Examples) -> list[float | None]:
    """Each feature's median among the honest payments that have it, or None where hardly any do."""
    honest = np.flatnonzero(~examples.labels)
    sample = examples.features[honest[:: 1 + len(honest) // _MOST_ROWS]]
    present = (column[~np.isnan(column)] for column in sample.T)
    return [
        float(np.quantile(values, 0.5, method="lower")) if len(values) > _RAREST * len(sample) else None
        for values in present
    ]
