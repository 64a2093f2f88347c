"""The payment table: reading it from files, frames and live records, and writing tables out."""

from payweir.payments.cards import CardVault, mask_cards
from payweir.payments.context import Context, Threat, Threats, read_context, read_threats, threat_keys
from payweir.payments.durations import parse_duration
from payweir.payments.layout import Layout, Rates, ReadOptions
from payweir.payments.reading import Reading, read, read_payments
from payweir.payments.records import RecordReader
from payweir.payments.roles import (
    CONTEXT_ROLES,
    KEY_ROLES,
    MESSAGE_ROLES,
    MONEY_ROLES,
    NUMBER_ROLES,
    OUTCOME_ROLES,
    REQUIRED_ROLES,
    ROLES,
    STATUSES,
    TEXT_ROLES,
    THREAT_ROLES,
    TIME_ROLES,
)
from payweir.payments.tables import Source
from payweir.payments.text import MERCHANT_PREFIX
from payweir.payments.writing import check_output, write_table

__all__ = [
    "CONTEXT_ROLES",
    "KEY_ROLES",
    "MERCHANT_PREFIX",
    "MESSAGE_ROLES",
    "MONEY_ROLES",
    "NUMBER_ROLES",
    "OUTCOME_ROLES",
    "REQUIRED_ROLES",
    "ROLES",
    "STATUSES",
    "TEXT_ROLES",
    "THREAT_ROLES",
    "TIME_ROLES",
    "CardVault",
    "Context",
    "Layout",
    "Rates",
    "ReadOptions",
    "Reading",
    "RecordReader",
    "Source",
    "Threat",
    "Threats",
    "check_output",
    "mask_cards",
    "parse_duration",
    "read",
    "read_context",
    "read_payments",
    "read_threats",
    "threat_keys",
    "write_table",
]
