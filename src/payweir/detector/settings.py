"""All of a detector that is not trees or history. This is the content of `detector.json`."""

from datetime import datetime

import msgspec

from payweir.controls import Policy
from payweir.detector.calibration import Calibration
from payweir.features import Kind, Plan, compile_features
from payweir.payments import Layout


class Inputs(msgspec.Struct, frozen=True, kw_only=True):
    """How a payment becomes a row of numbers."""

    columns: dict[str, Kind]
    features: list[str]
    categories: dict[str, list[str]]
    """The known values of each text column that is a feature. Any other value is "unknown"."""

    def plan(self) -> Plan:
        return compile_features(self.features, self.columns, self.categories)


class HeldOut(msgspec.Struct, frozen=True, kw_only=True):
    """Results on the latest payments, from a model that learned only from earlier ones."""

    start: datetime
    frauds: int
    auprc: float
    auprc_by_amount: float
    holds_per_day: float
    blocks_per_day: float
    share_of_frauds_stopped: float


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """What the detector learned from."""

    payments: int
    frauds: int
    start: datetime
    end: datetime
    longest_pause_s: float
    currencies: list[str]
    """With "" for payments that name none."""
    has_declines: bool
    seed: int
    held_out: HeldOut


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    model: str
    layout: Layout
    inputs: Inputs
    calibration: Calibration
    policy: Policy
    summary: Summary
    usual: list[float | None] = msgspec.field(default_factory=list)
    """Each feature's typical value among honest training payments. Empty if it was not recorded."""
    derived: list[str] = msgspec.field(default_factory=list)
    """The features that the model derives from its inputs."""

    @property
    def feature_names(self) -> list[str]:
        """The names of the model's `feature_values` and contributions, and of `usual`."""
        return [*self.inputs.features, *self.derived]
