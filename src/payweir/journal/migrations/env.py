"""What Alembic runs to apply the versions."""

from alembic import context

from payweir.journal.migrations import VERSION_TABLE

if __name__ == "env_py":  # the name under which Alembic loads this file
    context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
    context.run_migrations()
