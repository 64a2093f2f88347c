"""The text of a CSV cell. What `guarded` writes, `tidied` reads back unchanged."""

import polars as pl

from payweir.payments.cells import is_coded, null_where, on_distinct

_UNTIDY = r"^[\s']|\s$|[^\x01-\x7f]"
_FORMULA = r"^\s*[-+=@＝＋－＠]"  # noqa: RUF001
_NEGATIVE_NUMBER = r"^-[0-9]+(?:\.[0-9]+)?$"


def _tidy(cell: pl.Expr) -> pl.Expr:
    trimmed = cell.str.replace(r"\x00+$", "").str.strip_chars()
    wrapped = trimmed.str.contains(r"(?s)^'.*'$")
    inside = trimmed.str.strip_prefix("'").str.strip_suffix("'")
    plain = trimmed.str.replace_all("\N{NO-BREAK SPACE}", " ", literal=True).str.normalize("NFC")
    return pl.when(wrapped).then(inside).otherwise(plain)


def may_be_untidy(cell: pl.Expr) -> pl.Expr:
    """Flag the cells that `tidied` might change."""
    return cell.str.contains(_UNTIDY) | (cell == "")


def tidied(column: pl.Series) -> pl.Series:
    """Trim cells and compose their accents. A cell in 'single quotes' is exactly what they enclose."""
    if is_coded(column):
        return on_distinct(column, lambda cells: tidied(cells).cast(column.dtype))
    cells = column.to_frame().lazy().select(_tidy(pl.first())).collect().to_series().alias(column.name)
    return null_where(cells, cells == "")


def guarded(cell: pl.Expr) -> pl.Expr:
    """Put single quotes around text that a spreadsheet would run, or that `tidied` would change."""
    formula = cell.str.contains(_FORMULA) & ~cell.str.contains(_NEGATIVE_NUMBER)
    return pl.when(formula | (_tidy(cell) != cell)).then("'" + cell + "'").otherwise(cell)
