"""The transfers world: account-to-account traffic of any size, after the BI-GBDT paper."""
