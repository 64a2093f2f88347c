"""Bringing a database to today's tables. Each change is a numbered file in `versions`, and is never edited."""

from pathlib import Path

from sqlalchemy import Connection, inspect

from payweir.errors import InputError

VERSION_TABLE = "payweir_version"
_FOLDER = Path(__file__).parent
_VERSIONS = sorted(path.name[:4] for path in _FOLDER.glob("versions/[0-9]*.py"))


def version_of(connection: Connection) -> str | None:
    """None where there is no journal."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def is_current(version: str | None) -> bool:
    if version is not None and version not in _VERSIONS:
        raise InputError(
            f"The journal was written by a newer payweir, in version {version}; "
            f"this one reads up to {_VERSIONS[-1]}. Upgrade payweir."
        )
    return version == _VERSIONS[-1]


def upgrade(connection: Connection, to: str = "head") -> None:
    """Apply the missing changes, inside the caller's transaction."""
    from alembic import command  # slow to import, and seldom needed
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, to)
