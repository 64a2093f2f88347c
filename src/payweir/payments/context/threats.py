"""Looking up how surely something was known to be a threat at a moment."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import get_args

import polars as pl

from payweir.payments.clock import EARLIEST_US, END_US, as_microseconds
from payweir.payments.context.listings import Threat, ThreatKind, prefixes_of, threat_keys
from payweir.payments.context.timelines import Timelines

KINDS: tuple[ThreatKind, ...] = get_args(ThreatKind)
_STEPS = {"key": pl.String, "start": pl.Int64, "value": pl.Float64}


class Threats:
    """Where several listings cover one thing, the highest confidence counts. What none covers has 0."""

    def __init__(self, threats: Iterable[Threat]) -> None:
        by_kind: dict[ThreatKind, list[Threat]] = {kind: [] for kind in KINDS}
        for threat in threats:
            by_kind[threat.kind].append(threat)
        self.kinds = {kind for kind in KINDS if by_kind[kind]}
        self._timelines = {
            kind: Timelines(pl.DataFrame(list(_steps(listed)), _STEPS, orient="row"))
            for kind, listed in by_kind.items()
        }
        self._prefixes = prefixes_of(threat.value for threat in by_kind["address"])

    def confidence(self, kind: ThreatKind, text: str, time_us: int) -> float:
        """Return the confidence, from 0 to 1, with which a payment's text was listed at that time."""
        if kind not in self.kinds:
            return 0.0
        return self._timelines[kind].value(text, time_us, partial(self._keys, kind)) or 0.0

    def column(self, kind: ThreatKind, texts: pl.Series, times_us: pl.Series) -> pl.Series:
        """Apply `confidence` to each row. A row without text has null."""
        found = self._timelines[kind].column(texts, times_us, partial(self._keys, kind))
        return found.fill_null(0.0).set(texts.is_null(), None)

    def _keys(self, kind: ThreatKind, text: str) -> list[str]:
        return threat_keys(kind, text, self._prefixes)


def _steps(threats: Iterable[Threat]) -> Iterator[tuple[str, int, float]]:
    spans = defaultdict(set)
    for threat in threats:
        start = EARLIEST_US if threat.known_from is None else as_microseconds(threat.known_from)
        end = END_US if threat.valid_until is None else as_microseconds(threat.valid_until)
        spans[threat.value].add((start, end, threat.confidence))
    for value, listed in spans.items():
        # Open listings by confidence; the latest end is all that matters of each.
        ends: dict[float, int] = {}
        waiting = sorted(listed, reverse=True)
        for moment in sorted({edge for start, end, _ in listed for edge in (start, end)}):
            while waiting and waiting[-1][0] <= moment:
                _, end, confidence = waiting.pop()
                ends[confidence] = max(end, ends.get(confidence, end))
            ends = {confidence: end for confidence, end in ends.items() if end > moment}
            yield value, moment, max(ends, default=0.0)
