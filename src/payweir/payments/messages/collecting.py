"""All the message files of one run, read together, so that copies are found across files."""

import io
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import polars as pl

from payweir.payments.cards import mask_cards
from payweir.payments.clock import Clock
from payweir.payments.messages.contents import Event, Fault, Note, Place, Transfer
from payweir.payments.messages.copies import without_copies
from payweir.payments.messages.events import EVENTS, event_row
from payweir.payments.messages.formats import contents_of
from payweir.payments.messages.rows import CLUES, COLUMNS, Row, Rows, doubt
from payweir.payments.tables import Places, refusal
from payweir.payments.unpacking import File

log = logging.getLogger(__name__)

Skip = Callable[[str, str, str], None]

_PLACE = pl.Schema(dict.fromkeys(["file", "message", "line", "transaction"], pl.UInt32()))
_BATCH = 20_000
_LONGEST_QUOTE = 10_000
UNDATED = (
    "it has no date, so it cannot be placed among the other payments. "
    "`payweir read` shows it; to train or score, export it with its date, or leave it out."
)


@dataclass(frozen=True, slots=True)
class MessagePlaces(Places):
    """Where payments stand, in the files that have these `names`."""

    names: Sequence[str] = ()
    places: pl.DataFrame = field(default_factory=pl.DataFrame)

    def row(self, index: int) -> str:
        file, *place = self.places.row(index if self.offsets is None else self.offsets[index])
        return Place(*place).within(self.names[file])


@dataclass(frozen=True, slots=True)
class Messages:
    #: Each payment once, in the files' order.
    payments: pl.DataFrame
    #: For each of them, the position of its `file`, and its place there.
    places: pl.DataFrame
    #: Each payment as often as it was seen, with all its references, under the id that it is kept by.
    sightings: pl.DataFrame
    events: pl.DataFrame


class _Batches:
    """Rows wait compressed, and then become one column at a time, so that no table is ever held twice."""

    def __init__(self, schema: pl.Schema) -> None:
        self._schema = schema
        self._rows: list[Row] = []
        self._packed: dict[str, list[bytes]] = {}

    def add(self, row: Row) -> None:
        if len(self._rows) == _BATCH:
            self._pack()
        self._rows.append(row)

    def frame(self) -> pl.DataFrame:
        if not self._packed:
            return self._latest() if self._rows else self._schema.to_frame()
        self._pack()
        columns = (pl.scan_parquet(self._packed.pop(name)).collect() for name in self._schema)
        return pl.DataFrame([column.to_series().rechunk() for column in columns])

    def _latest(self) -> pl.DataFrame:
        columns = zip(self._schema.items(), zip(*self._rows, strict=True), strict=True)
        return pl.DataFrame([pl.Series(name, values, dtype) for (name, dtype), values in columns])

    def _pack(self) -> None:
        for column in self._latest():
            column.to_frame().write_parquet(packed := io.BytesIO(), compression_level=1, statistics=False)
            self._packed.setdefault(column.name, []).append(packed.getvalue())
        self._rows = []


class _Notes:
    """Each kind of note is given once, with its first place."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, note: Note, name: str, place: Place) -> None:
        text = note.text + ", so it is left out" * note.left_out
        if text not in self._first:
            self._first[text] = place.within(name)
        self._counts[text] += 1

    def sentences(self) -> list[str]:
        more = {text: f" There are {n - 1:,} more like it." * (n > 1) for text, n in self._counts.items()}
        return [mask_cards(f"{place}: {text}.{more[text]}") for text, place in self._first.items()]


def read_messages(
    files: Iterable[File],
    clock: Clock,
    *,
    encoding: str | None = None,
    undated: bool = False,
    skip: Skip | None = None,
) -> Messages:
    """Read payments and events. A payment with no date is a fault, unless `undated` ones are wanted.

    A fault is handed to `skip`, with its place and text, or else refused.
    """
    payments, events, notes = _Batches(pl.Schema(COLUMNS | CLUES | _PLACE)), _Batches(EVENTS), _Notes()
    for number, file in enumerate(files):
        rows = Rows()
        for place, content in contents_of(file, clock, encoding):
            if isinstance(content, Transfer):
                if content.moment.us is not None or undated:
                    row = rows.row(content, place.message)
                    payments.add((*row, number, place.message, place.line, place.transaction))
                    if note := doubt(content):
                        notes.add(note, file.name, place)
                    continue
                content = Fault(UNDATED, content.reference or "")
            if isinstance(content, Event):
                events.add(event_row(content))
            elif isinstance(content, Note):
                notes.add(content, file.name, place)
            elif skip is None:
                raise refusal(f"{place.within(file.name)}: {content.problem}")
            else:
                reason = content.problem[0].upper() + content.problem[1:]
                skip(place.within(file.name), reason, mask_cards(content.text)[:_LONGEST_QUOTE])
        del rows  # which holds a key for each transaction of the file's last message
    kept, sightings = without_copies(payments.frame())
    found = events.frame()
    if notes.sentences() and kept.is_empty() and found.is_empty():
        raise refusal(f"{notes.sentences()[0]} The messages hold no payment and no event.")
    for sentence in notes.sentences():
        log.warning(sentence)
    return Messages(kept.select(*COLUMNS, "altered"), kept.select(*_PLACE), sightings, found)
