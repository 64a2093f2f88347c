"""The feature language and its one engine. A payment sees only the payments that came before it."""

from payweir.features.batch import Block, sweep
from payweir.features.compiler import Schema, compile_features, names_in
from payweir.features.corrections import Correctable
from payweir.features.defaults import default_features, ends_of, stake_features
from payweir.features.live import Live
from payweir.features.plan import Kind, Plan
from payweir.features.sets import expand_sets, feature_set
from payweir.features.state import Snapshot, State, snapshot_stamp
from payweir.features.syntax import quoted
from payweir.features.table import compute_features, schema_of

__all__ = [
    "Block",
    "Correctable",
    "Kind",
    "Live",
    "Plan",
    "Schema",
    "Snapshot",
    "State",
    "compile_features",
    "compute_features",
    "default_features",
    "ends_of",
    "expand_sets",
    "feature_set",
    "names_in",
    "quoted",
    "schema_of",
    "snapshot_stamp",
    "stake_features",
    "sweep",
]
