"""The chain of events, and the table of payments."""

import sqlalchemy as sa
from alembic import op

from payweir.journal.tables import Name, Seq, index_where

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "events",
        sa.Column("seq", Seq, primary_key=True, autoincrement=False),
        sa.Column("kind", Name, nullable=False),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("about", sa.BigInteger),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("features", sa.LargeBinary),
        sa.Column("personal", sa.Text),
        sa.Column("seal", sa.LargeBinary),
        sa.Column("hash", sa.LargeBinary, nullable=False),
        index_where("events_by_kind", "kind <> 'payment'", "kind", "seq"),
        index_where("events_by_payment", "about IS NOT NULL", "about"),
    )
    op.create_table(
        "payments",
        sa.Column("seq", Seq, primary_key=True, autoincrement=False),
        sa.Column("id", Name, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.Double, nullable=False),
        sa.Column("currency", Name),
        sa.Column("payer", Name),
        sa.Column("payee", Name),
        sa.Column("device", Name),
        sa.Column("score", sa.Double),
        sa.Column("decision", Name),
        sa.Column("status", Name, nullable=False),
        sa.Column("label", sa.SmallInteger),
        sa.Column("label_time", sa.BigInteger),
        sa.Index("payments_by_id", "id", unique=True),
    )
