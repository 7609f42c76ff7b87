"""Creating and upgrading the tables with Alembic."""

from pathlib import Path

import sqlalchemy as sa

from foldstack.errors import ServiceError

_USUAL_VERSION_TABLE, _OWN_VERSION_TABLE = "alembic_version", "foldstack_version"
_SCRIPTS = Path(__file__).with_name("migrations")


def upgrade(connection: sa.Connection, revision: str) -> None:
    newest = max(_SCRIPTS.glob("versions/[0-9]*.py")).name.partition("_")[0]
    if current_revision(connection) == newest:
        return
    import alembic.command  # It takes 10 MB, which a process would keep for as long as it runs.
    import alembic.config
    import alembic.util

    config = alembic.config.Config()
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    config.attributes.update(connection=connection, version_table=_version_table(connection))
    try:
        alembic.command.upgrade(config, revision)
    except alembic.util.CommandError as error:
        raise ServiceError(
            f"A newer Foldstack wrote these records, so upgrade this one ({error})."
        ) from error


def current_revision(connection: sa.Connection) -> str | None:
    """Return None if the database has none of Foldstack's tables."""
    name = _version_table(connection)
    if not sa.inspect(connection).has_table(name):
        return None
    return connection.scalar(sa.select(sa.table(name, sa.column("version_num"))))


def record_tables(connection: sa.Connection, names: set[str]) -> list[sa.Table]:
    """Describe those of the named tables that exist, each after the tables that it refers to."""
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name in names)
    return found.sorted_tables


def _version_table(connection: sa.Connection) -> str:
    """Other applications that share a PostgreSQL database may use Alembic's usual table."""
    if connection.dialect.name == "sqlite":
        return _USUAL_VERSION_TABLE
    has = sa.inspect(connection).has_table
    made_by_first_release = has("loose_files") and not has(_OWN_VERSION_TABLE)
    return _USUAL_VERSION_TABLE if made_by_first_release else _OWN_VERSION_TABLE
