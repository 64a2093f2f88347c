"""What was known around a payment when it was made: its bank's liquidity, and threat intelligence."""

from payweir.payments.context.filling import CONTEXT_KEYS, Context, read_context
from payweir.payments.context.listings import Threat, threat_keys
from payweir.payments.context.threat_files import read_threats
from payweir.payments.context.threats import Threats

__all__ = ["CONTEXT_KEYS", "Context", "Threat", "Threats", "read_context", "read_threats", "threat_keys"]
