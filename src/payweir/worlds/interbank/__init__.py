"""The interbank world: high-value payments between fifty banks, after the RTGS and SWIFT paper (2026)."""
