"""The `payweir` command. Modules here import the heavy packages inside functions, so that `--help` is quick."""
