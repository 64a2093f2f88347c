"""The few statements on a payment's path, as text: building them with SQLAlchemy would cost more than they do."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table

_MOST_ROWS = 500  # both databases limit the parameters of a statement, SQLite to 32,766


@lru_cache(maxsize=1024)
def _marks(paramstyle: str, columns: int, rows: int = 1) -> str:
    return ",".join([f"({','.join(['?' if paramstyle == 'qmark' else '%s'] * columns)})"] * rows)


def _parts(items: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (items[start : start + _MOST_ROWS] for start in range(0, len(items), _MOST_ROWS))


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert rows that have a value for each of the table's columns, in order."""
    for part in _parts(rows):
        marks = _marks(connection.dialect.paramstyle, len(part[0]), len(part))
        connection.exec_driver_sql(f"{_insertion(table)} {marks}", tuple(chain.from_iterable(part)))


@lru_cache
def _insertion(table: Table) -> str:
    return f"INSERT INTO {table.name} ({', '.join(table.columns.keys())}) VALUES"


def rows_among(connection: Connection, query: str, values: Sequence[Any]) -> Iterator[Any]:
    """Run a query that ends with `IN`, for these values."""
    for part in _parts(values):
        marks = _marks(connection.dialect.paramstyle, len(part))
        yield from connection.exec_driver_sql(f"{query} {marks}", tuple(part)).all()
