"""The live control: one process that decides payments over HTTP, and journals each before it answers."""
