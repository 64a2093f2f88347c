"""The compiled half of the engine. Each routine sweeps rows in arrival order, be they one or thousands."""
