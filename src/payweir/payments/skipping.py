"""`--skip-bad-rows`: the rows and messages that were set aside, each with its reason."""

import logging

import polars as pl

from payweir.payments.cards import mask_cards
from payweir.payments.tables import FilePath, refusal
from payweir.payments.writing import write_table

log = logging.getLogger(__name__)


class Skipped:
    def __init__(self, path: FilePath) -> None:
        self._path = path
        self._rows: list[tuple[str, str, str]] = []

    def add(self, place: str, reason: str, text: str) -> None:
        """Set aside `text`, which stands at `place`: a file and a row or message in it."""
        self._rows.append((mask_cards(place), mask_cards(reason), mask_cards(text)))

    def write(self, kept: int) -> None:
        """Write the list, an empty one too. Where most rows are bad, the fault is not theirs."""
        schema = dict.fromkeys(("place", "reason", "text"), pl.String)
        write_table(pl.DataFrame(self._rows, schema, orient="row"), self._path)
        if not self._rows:
            return
        place, reason, _ = self._rows[0]
        count = f"{len(self._rows):,} of {kept + len(self._rows):,} rows"
        if len(self._rows) > kept:
            raise refusal(
                f"{count} cannot be read, which is too many to skip; {self._path} lists them. "
                f"The first is {place}: {reason}"
            )
        log.warning(f"Set aside {count} in {self._path}. The first is {place}: {reason}")
