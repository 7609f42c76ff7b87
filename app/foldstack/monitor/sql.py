"""Statements about many rows at once, on SQLite and PostgreSQL alike."""

from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from foldstack.services import Services
from foldstack.store.records import Record, now


def pairs(services: Services, json_object: str) -> Any:
    """Return a JSON object of strings as a table of `key` and `value`.

    One parameter carries all the rows. Binding them one by one would wait for the GIL at each.
    """
    text = sa.literal(json_object, sa.String)
    if services.database.is_sqlite:
        return sa.func.json_each(text).table_valued("key", "value")
    return sa.func.json_each_text(sa.cast(text, sa.JSON)).table_valued("key", "value")


def upsert(services: Services, record: type[Record], values: dict[str, Any], *where: Any) -> Any:
    """Insert the rows that these columns and constants select. One that exists is replaced."""
    table: Any = record.__table__
    columns = [
        value if isinstance(value, sa.ColumnElement) else sa.literal(value, table.c[name].type)
        for name, value in values.items()
    ]
    # SQLite needs a WHERE clause to tell ON CONFLICT from a join's ON.
    rows = sa.select(*columns).where(*where or [sa.true()])
    dialect = sqlite if services.database.is_sqlite else postgresql
    insert = dialect.insert(table).from_select(list(values), rows)
    changes = {name: insert.excluded[name] for name in values if not table.c[name].primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


def oldest_kept(services: Services) -> datetime:
    """Rows that were served before this time have expired, even if they are not deleted yet."""
    return now() - timedelta(days=services.settings.keep_rows_days)
