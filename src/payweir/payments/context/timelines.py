"""Values that change in steps, looked up for one payment or for a table."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property

import polars as pl

#: Gives the keys under which a payment's text may be found.
KeysOf = Callable[[str], Iterable[str]]


class Timelines:
    """For each `key`, a `value` that holds from its `start`, in microseconds, until the key's next one."""

    def __init__(self, steps: pl.DataFrame) -> None:
        """Of the steps that share a key and a start, the last one counts."""
        steps = steps.select("key", "start", "value").unique(["key", "start"], keep="last")
        self._steps = steps.sort("start")
        self.keys = frozenset(steps["key"].unique())

    def value(self, text: str, time_us: int, keys_of: KeysOf) -> float | None:
        """Return the highest value that any key of `text` had at that time."""
        values = []
        for key in self.keys.intersection(keys_of(text)):
            starts, steps = self._by_key[key]
            if (place := bisect_right(starts, time_us)) and (value := steps[place - 1]) is not None:
                values.append(value)
        return max(values, default=None)

    def column(self, texts: pl.Series, times_us: pl.Series, keys_of: KeysOf) -> pl.Series:
        """Apply `value` to each row."""
        values = pl.Series(dtype=pl.Float64).clear(len(texts))
        distinct = texts.unique().drop_nulls().to_list() if self.keys else []
        pairs = [(text, key) for text in distinct for key in keys_of(text) if key in self.keys]
        keyed = pl.DataFrame(pairs, {"text": texts.dtype, "key": pl.String}, orient="row")
        rows = pl.DataFrame({"text": texts, "start": times_us}).with_row_index("row").join(keyed, on="text")
        found = rows.sort("start").join_asof(self._steps, on="start", by="key", check_sortedness=False)
        highest = found.group_by("row").agg(pl.max("value"))
        return values.scatter(highest["row"], highest["value"])

    @cached_property
    def _by_key(self) -> dict[str, tuple[list[int], list[float | None]]]:
        groups = self._steps.group_by("key").agg("start", "value")
        return {key: (starts, values) for key, starts, values in groups.iter_rows()}
