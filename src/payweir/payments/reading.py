"""From files or a frame to the payment table."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl
from msgspec.structs import replace

from payweir.errors import InputError
from payweir.payments.cards import mask_cards
from payweir.payments.cells import DataType, first_true
from payweir.payments.clock import Clock
from payweir.payments.columns import Columns
from payweir.payments.extras import decide_kind
from payweir.payments.labels import known_from_column, with_delay, with_labels
from payweir.payments.layout import Kind, Layout, ReadOptions
from payweir.payments.matching import Match, Request, listed, match_columns
from payweir.payments.rates import converted_columns, read_rates
from payweir.payments.roles import INPUT_ROLES, NUMBER_ROLES, REQUIRED_ROLES, ROLES, TEXT_ROLES, fold
from payweir.payments.sources import open_tables
from payweir.payments.tables import Places, Source, Table, refusal

log = logging.getLogger(__name__)

_SETTINGS = ("time_format", "time_zone", "time_unit", "encoding", "decimal_mark", "label_delay")
_ROLE_NAMES = frozenset(map(fold, INPUT_ROLES))
_LABEL_ROLES = ("label", "label_time")


@dataclass(frozen=True, slots=True)
class Reading:
    """The payment table, and how it was made."""

    payments: pl.DataFrame
    #: Reads a later input as this one was read.
    layout: Layout
    #: The input has no ids, so `id` is the row number and matches nothing in another file.
    numbered: bool


def read(source: Source, **options: Unpack[ReadOptions]) -> pl.DataFrame:
    """Read files, or a pandas, Polars or Arrow frame, into the payment table.

    Rows keep their order. Columns with no role follow the others, untouched.

    >>> export = pl.DataFrame({"Date": ["2026-03-02 09:00"], "Amt": ["$1,250.40"], "Customer": [481]})
    >>> read(export).drop("time").row(0, named=True)
    {'id': 0, 'amount': 1250.4, 'payer': '481'}
    """
    return read_payments(source, **options).payments


def read_payments(
    source: Source,
    layout: Layout | None = None,
    *,
    only: Collection[str] | None = None,
    compact: bool = False,
    **options: Unpack[ReadOptions],
) -> Reading:
    """Read the payment table with the choices that `layout` remembers, except where `options` differ.

    `only` limits the work and the result to `id`, `time`, `amount` and those of the named columns that
    exist. `compact` holds text roles and entities as categories, and drops the columns with no role.
    """
    request = Request.of(options.get("col") or {}, options.get("use") or (), options.get("entity") or ())
    layout = _with_options(layout or Layout(), options)
    labels = options.get("labels")
    reader = _TableReader(layout, only, compact=compact, own_labels=labels is None)
    tables = open_tables(source, encoding=layout.encoding, needed=request.needed(layout))
    matches = [match_columns(table, layout, request) for table in tables]
    _describe(tables, matches, list_unused=only is None)
    numbered = _check_ids_throughout(tables, matches)
    if numbered and labels is not None:
        raise refusal(f"--labels needs ids to match, and {tables[0].name} has none. Name them: --col id=NAME")

    payments = _stack([reader.read(table, match) for table, match in zip(tables, matches, strict=True)])
    layout = reader.resolved(matches)
    if labels is not None and (reader.wants("label") or reader.wants("label_time")):
        payments = with_labels(payments, labels, layout)
    if (delay_us := layout.label_delay_us()) is not None and "label" in payments:
        payments = with_delay(payments, delay_us)
    order = dict.fromkeys([*ROLES, *layout.entities, *layout.use, *payments.columns])
    present = set(payments.columns)
    kept = [payments.get_column(name) for name in order if name in present and reader.wants(name)]
    return Reading(pl.DataFrame(kept), layout, numbered)


def _with_options(layout: Layout, options: ReadOptions) -> Layout:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise InputError(
            f"Unknown option {min(unknown)!r}. Choose from: {', '.join(ReadOptions.__annotations__)}."
        )
    settings: dict[str, Any] = {name: value for name in _SETTINGS if (value := options.get(name)) is not None}
    if "time_format" in settings:
        settings["day_first"] = None
    layout = replace(layout, **settings)
    layout.check()
    rates = options.get("rates")
    return layout if rates is None else replace(layout, rates=read_rates(rates, layout))


def _describe(tables: Sequence[Table], matches: Sequence[Match], *, list_unused: bool) -> None:
    """Say what each column was taken for: once, unless the files differ."""
    for number, (table, match) in enumerate(zip(tables, matches, strict=True)):
        if lacking := [role for other in matches for role in other.roles if role not in match.roles]:
            log.warning(
                f"{table.name} has no {listed(list(dict.fromkeys(lacking)))}, which other files have."
            )
        if not log.isEnabledFor(logging.INFO) or (number and match == matches[number - 1]):
            continue
        roles = [(role, ",".join(sources)) for role, sources in match.roles.items() if sources]
        choices = [role if role == source else f"{role} = {source}" for role, source in roles]
        log.info(mask_cards(f"Columns of {table.name}: {', '.join(choices)}"))
        if list_unused and (unused := [name for name in match.unused if name not in table.unnamed]):
            log.info(mask_cards(f"Not used (see --use and --entity): {listed(unused)}"))


def _check_ids_throughout(tables: Sequence[Table], matches: Sequence[Match]) -> bool:
    """Return whether the rows must be numbered, which is all or none of them."""
    without = [table.name for table, match in zip(tables, matches, strict=True) if not match.roles.get("id")]
    if 0 < len(without) < len(tables):
        raise refusal(f"{without[0]} has no id column, but other files do. Add one, or ignore ids: --col id=")
    return bool(without)


class _TableReader:
    """Types the inputs one by one. What one of them settles holds for the next."""

    def __init__(
        self, layout: Layout, only: Collection[str] | None, *, compact: bool, own_labels: bool
    ) -> None:
        self._layout = layout
        self._only = None if only is None else {"id", *REQUIRED_ROLES, *only}
        self._compact = compact
        self._own_labels = own_labels
        self._clock: Clock = layout.clock()
        self._kinds: dict[str, Kind] = dict(layout.kinds)

    def wants(self, name: str) -> bool:
        return self._only is None or name in self._only

    def resolved(self, matches: Sequence[Match]) -> Layout:
        """Return the layout of what has been read. Where files differ, the last one's names are kept."""
        use = tuple(dict.fromkeys(name for match in matches for name in match.use))
        return replace(
            self._layout,
            columns={role: sources for match in matches for role, sources in match.roles.items()},
            use=use,
            kinds={
                name: self._kinds.get(name, "text") for name in use if self.wants(name) or name in self._kinds
            },
            entities=tuple(dict.fromkeys(name for match in matches for name in match.entities)),
            day_first=self._clock.day_first,
        )

    def read(self, table: Table, match: Match) -> tuple[pl.DataFrame, Places]:
        roles = {role: sources for role, sources in match.roles.items() if sources and self._needs(role)}
        entities = {name: source for name, source in match.entities.items() if self.wants(name)}
        use = {name: source for name, source in match.use.items() if self.wants(name)}
        untouched = match.unused if self._only is None and not self._compact else []
        if self._only is not None:
            use |= {name: name for name in match.unused if name in self._only and name not in ROLES}
        if not self._own_labels and match.roles.get("label"):
            log.warning(f"--labels replaces the labels in {table.name}.")

        wanted: dict[str, DataType | None] = {}
        for role, sources in roles.items():
            wanted |= dict.fromkeys(sources, self._storage(role))
        wanted |= dict.fromkeys(entities.values(), self._storage("device"))
        wanted |= dict.fromkeys([*use.values(), *untouched])
        columns = Columns(table, wanted, self._clock, mark=self._layout.decimal_mark, compact=self._compact)

        typed = self._roles(columns, roles, keep=[*entities.values(), *use.values(), *untouched])
        typed |= {name: columns.keys([source]) for name, source in entities.items() if name not in typed}
        for name, source in use.items():
            if name in typed:
                self._kinds[name] = "number" if name in NUMBER_ROLES else "text"
                continue
            if name not in self._kinds and (kind := decide_kind(columns.cells[source])):
                self._kinds[name] = kind
            typed[name] = columns.extra(source, self._kinds.get(name))
        for name in untouched:
            if name not in table.unnamed or columns.cells[name].count():
                typed[_free_name(name, table.columns)] = columns.cells[name]
        return pl.DataFrame(typed), columns.places

    def _needs(self, role: str) -> bool:
        if role in _LABEL_ROLES:
            return self._own_labels and (self.wants(role) or self.wants("label_time"))
        if self._layout.rates is not None and role in ("currency", "original_amount", "original_currency"):
            return True
        return self.wants("payee" if role == "merchant" else role)

    def _storage(self, role: str) -> DataType | None:
        """Choose how a role's text is held until it is typed. Most columns repeat few values."""
        if not self._compact or role in ("id", "time", *NUMBER_ROLES):
            return None
        # Dates and label words stay out of the categories that the returned columns share.
        shared = role in TEXT_ROLES or role == "merchant"
        return pl.Categorical if shared else pl.Categorical(pl.Categories.random())

    def _roles(
        self, columns: Columns, roles: dict[str, tuple[str, ...]], *, keep: Sequence[str]
    ) -> dict[str, pl.Series]:
        typed: dict[str, pl.Series] = {}
        waiting = dict(roles)
        for role, sources in roles.items():
            if role == "label_time":
                reported = columns.times(sources, required=False, where=typed["label"] == 1)
                with columns.places.blame(reported.alias(",".join(sources))):
                    typed[role] = known_from_column(reported, typed["time"], self._clock)
            else:
                typed[role] = columns.by_role(role, sources)
            del waiting[role]
            if self._compact:
                columns.release({*keep, *(name for names in waiting.values() for name in names)})
        if (merchants := typed.pop("merchant", None)) is not None:
            typed["payee"] = typed["payee"].fill_null(merchants) if "payee" in typed else merchants
        if self._layout.rates is not None:
            if "currency" not in typed:
                raise refusal(
                    f"{columns.places.name} has no currency column, which exchange rates need. "
                    "Name it with --col currency=NAME."
                )
            with columns.places.blame(typed["currency"].alias(",".join(roles["currency"]))):
                typed |= converted_columns(typed, self._layout.rates)
        return typed


def _free_name(name: str, others: Sequence[str]) -> str:
    """Keep a column that lost its role to another from being taken for it, now or in a later reading."""
    if fold(name) not in _ROLE_NAMES:
        return name
    name += "_unused"
    while name in others:
        name += "_"
    return name


def _stack(parts: Sequence[tuple[pl.DataFrame, Places]]) -> pl.DataFrame:
    """Put the inputs end to end, with an id for each row that no other row has."""
    payments = parts[0][0] if len(parts) == 1 else _concatenate([frame for frame, _ in parts])
    if "id" not in payments.columns:
        return payments.hstack([pl.int_range(len(payments), eager=True).alias("id")])
    ids = payments.get_column("id")
    if ids.dtype == pl.Int64 and (ids[1:] > ids[:-1]).all():
        return payments
    # Hashes are quick and small, and only their rare collisions need a closer look.
    hashes = ids.hash().sort()
    if (hashes[1:] == hashes[:-1]).any() and (repeat := first_true(~ids.is_first_distinct())) is not None:
        original = first_true(ids == ids[repeat]) or 0
        raise refusal(
            f"{_place(parts, repeat)}: the id {ids[repeat]!r} is already used by {_place(parts, original)}. "
            "Remove the duplicate, name a unique column with --col id=NAME, or number the rows: --col id="
        )
    return payments


def _concatenate(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    # A column with no values says nothing about its type, so the other files decide.
    filled = {column.name for frame in frames for column in frame if column.count()}
    frames = [frame.drop(x.name for x in frame if x.name in filled and not x.count()) for frame in frames]
    try:
        payments = pl.concat([frame for frame in frames if frame.width], how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise refusal(f"The files give one column different types: {str(error).splitlines()[0]}") from None
    return payments.with_columns(pl.col("status").fill_null("approved")) if "status" in payments else payments


def _place(parts: Sequence[tuple[pl.DataFrame, Places]], index: int) -> str:
    for frame, places in parts:
        if index < len(frame):
            return places.row(index)
        index -= len(frame)
    raise IndexError(index)
