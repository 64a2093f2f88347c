"""A fingerprint of tables that depends on their contents, not on file formats or memory layout."""

import hashlib
from collections.abc import Mapping

import polars as pl

_SLICE_ROWS = 2**18


def content_hash(tables: Mapping[str, pl.DataFrame]) -> str:
    """SHA-256 over each table's name and each of its columns' name, type, nulls and values."""
    digest = hashlib.sha256()
    for name, table in tables.items():
        digest.update(f"{name}\0{table.height}\0".encode())
        for column in table:
            digest.update(f"{column.name}\0{column.dtype.base_type()}\0".encode())
            for start in range(0, table.height, _SLICE_ROWS):
                values = column.slice(start, _SLICE_ROWS)
                digest.update(values.is_null().to_numpy().tobytes())
                digest.update(_encode(values.drop_nulls()))
    return digest.hexdigest()


def _encode(values: pl.Series) -> bytes:
    if values.dtype == pl.String:
        return _encode(values.str.len_bytes()) + str(values.str.join("").item()).encode()
    numbers = values.to_physical().to_numpy()
    return numbers.astype(numbers.dtype.newbyteorder("<"), copy=False).tobytes()
