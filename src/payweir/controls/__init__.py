"""What is done about a score. Pure logic, with no input or output."""

from payweir.controls.policy import ACTIONS, Costs, Policy

__all__ = ["ACTIONS", "Costs", "Policy"]
