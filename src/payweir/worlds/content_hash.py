"""A fingerprint of tables that depends on their contents, not on file formats or memory layout."""

import hashlib
from collections.abc import Iterator, Mapping

import polars as pl

from payweir.worlds.streaming import PART_ROWS


def content_hash(tables: Mapping[str, pl.LazyFrame]) -> str:
    """SHA-256 over each table's name and each of its columns' name, type, nulls and values."""
    whole = hashlib.sha256()
    for name, table in tables.items():
        schema = table.collect_schema()
        # Nulls, lengths and values each have a digest of their own, so it does not matter where parts end.
        digests = {column: [hashlib.sha256() for _ in range(3)] for column in schema}
        for part in table.collect_batches(chunk_size=PART_ROWS):
            for column in part:
                for digest, piece in zip(digests[column.name], _pieces(column), strict=False):
                    digest.update(piece)
        whole.update(f"{name}\0".encode())
        for title, dtype in schema.items():
            whole.update(f"{title}\0{dtype.base_type()}\0".encode())
            whole.update(b"".join(digest.digest() for digest in digests[title]))
    return whole.hexdigest()


def _pieces(column: pl.Series) -> Iterator[bytes]:
    yield _bytes(column.is_null())
    values = column.drop_nulls()
    if values.dtype == pl.String:
        yield _bytes(values.str.len_bytes())
        yield str(values.str.join("").item()).encode()
    else:
        yield _bytes(values)


def _bytes(values: pl.Series) -> bytes:
    numbers = values.to_physical().to_numpy()
    return numbers.astype(numbers.dtype.newbyteorder("<"), copy=False).tobytes()
