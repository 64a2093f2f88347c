"""Cases, their alerts, and webhooks."""

import sqlalchemy as sa
from alembic import op

from payweir.journal.tables import Name, Seq, index_where

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cases",
        sa.Column("id", Seq, primary_key=True, autoincrement=False),
        sa.Column("payer", Name),
        sa.Column("state", Name, nullable=False),
        sa.Column("opened_at", sa.BigInteger, nullable=False),
        sa.Column("closed_at", sa.BigInteger),
        sa.Column("deadline", sa.BigInteger, nullable=False),
        sa.Column("alerts", sa.Integer, nullable=False),
        sa.Column("currency", Name),
        sa.Column("expected_loss", sa.Double, nullable=False),
        index_where("open_cases_by_payer", "closed_at IS NULL", "payer"),
        index_where("open_cases_by_deadline", "closed_at IS NULL", "deadline"),
    )
    op.create_table(
        "alerts",
        sa.Column("seq", Seq, primary_key=True, autoincrement=False),
        sa.Column("case_id", sa.BigInteger),
        sa.Column("payment", Name, nullable=False),
        sa.Column("standing", Name, nullable=False),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("amount", sa.Double, nullable=False),
        sa.Column("currency", Name),
        sa.Column("priority", sa.Text),
        sa.Column("raised_at", sa.BigInteger, nullable=False),
        sa.Column("deadline", sa.BigInteger, nullable=False),
        sa.Column("overdue", sa.Boolean, nullable=False),
        sa.Column("verdict", Name),
        sa.Column("reasons", sa.Text),
        sa.Index("alerts_by_case", "case_id"),
        index_where("pending_alerts_by_deadline", "verdict IS NULL AND NOT overdue", "deadline"),
    )
    op.create_table(
        "webhooks",
        sa.Column("name", Name, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("topics", sa.Text, nullable=False),
    )
    op.create_table(
        "outbox",
        sa.Column("id", Name, primary_key=True),
        sa.Column("target", Name, nullable=False),
        sa.Column("topic", Name, nullable=False),
        sa.Column("made_at", sa.BigInteger, nullable=False),
        sa.Column("payment", sa.BigInteger),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("due", sa.BigInteger),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index("outbox_by_due", "target", "due", "id"),
    )
