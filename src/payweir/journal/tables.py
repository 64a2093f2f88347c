"""The journal's tables as they are today. `migrations` says how they came to be so.

Times are microseconds since 1970, in UTC.
"""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    text,
)

metadata = MetaData()

Seq = BigInteger().with_variant(Integer, "sqlite")
"""A place in the chain. In SQLite only this spelling makes it the table's own row number."""
Name = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that is compared byte by byte."""

NOT_A_PAYMENT = "kind <> 'payment'"


def index_where(name: str, condition: str, *columns: str) -> Index:
    """An index of only some rows. A query uses it if its own condition implies this one."""
    return Index(name, *columns, sqlite_where=text(condition), postgresql_where=text(condition))


events = Table(
    "events",
    metadata,
    Column("seq", Seq, primary_key=True, autoincrement=False),
    Column("kind", Name, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("actor", Text, nullable=False),
    Column("about", BigInteger),
    Column("body", Text, nullable=False),
    Column("features", LargeBinary),
    Column("personal", Text),
    Column("seal", LargeBinary),
    Column("hash", LargeBinary, nullable=False),
    index_where("events_by_kind", NOT_A_PAYMENT, "kind", "seq"),
    index_where("events_by_payment", "about IS NOT NULL", "about"),
)
"""The chain. A row never changes, except that erasure empties `personal`."""

payments = Table(
    "payments",
    metadata,
    Column("seq", Seq, primary_key=True, autoincrement=False),
    Column("id", Name, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("amount", Double, nullable=False),
    Column("currency", Name),
    Column("payer", Name),
    Column("payee", Name),
    Column("device", Name),
    Column("score", Double),
    Column("decision", Name),
    Column("status", Name, nullable=False),
    Column("label", SmallInteger),
    Column("label_time", BigInteger),
    Index("payments_by_id", "id", unique=True),
    *(index_where(f"payments_by_{key}", f"{key} IS NOT NULL", key) for key in ("payer", "payee", "device")),
)
"""Each payment as it stands now, for looking up. It follows from the chain, and the audit compares the two."""
