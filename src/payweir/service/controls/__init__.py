"""The controls in service: the policy in force, cases, and webhooks."""
