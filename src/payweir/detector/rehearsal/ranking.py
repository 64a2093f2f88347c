"""The model of a detector that has no labels. Its weights were chosen on the training periods of several sets."""

import math

from payweir.detector.rehearsal.staging import Staged
from payweir.detector.settings import Inputs
from payweir.features import names_in, stake_features
from payweir.models import Matrix, Rehearsed, attack_forest, surprise_forest, without_suspects
from payweir.payments import Layout

PRESUMED_FRAUD_RATE = 0.005
_SHARE, _SURPRISE_SCALE, _SURPRISE_LAG = 0.12, 0.41, 0.9


def ranking_model(staged: Staged, real: Matrix, inputs: Inputs, layout: Layout, *, seed: int) -> Rehearsed:
    """A payment ranks high if it looks like a rehearsed attack, or else if much and unusual money is at stake."""
    places = {name: place for place, name in enumerate(inputs.features)}
    numbers = set(layout.use) - inputs.categories.keys()
    surprise = surprise_forest(
        real,
        stakes={places[name]: weight for name, weight in stake_features(inputs.columns).items()},
        unknown={place for name, place in places.items() if numbers & names_in(name)},
        scale=_SURPRISE_SCALE,
        base=math.log(PRESUMED_FRAUD_RATE) - _SURPRISE_LAG,
    )
    examples = without_suspects(staged.examples, surprise, seed=seed)
    return Rehearsed(
        surprise, attack_forest(examples, fraud_rate=PRESUMED_FRAUD_RATE, seed=seed), _SHARE, lag=0
    )
