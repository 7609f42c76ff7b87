"""The one rule for going live: a version that would break a name's clients needs `force`."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from ensemble_core.phrases import quote, quote_some
from foldstack.errors import Conflict
from foldstack.store.records import KeyIdentity, ModelRecord, NameRecord

Interface = dict[str, Any]

# A column of each type can read what clients sent for columns of these types.
_READS = {
    "number": {"number", "boolean"},
    "boolean": {"boolean"},
    "datetime": {"datetime"},
}


def make_live(
    session: Session, name: NameRecord, model: ModelRecord, force: bool, key: KeyIdentity | None
) -> None:
    """Point the name at this version, or raise Conflict and change nothing."""
    served = None if force else _served(session, name)
    if served and (changes := list(_changes(served, _interface(model)))):
        raise Conflict(
            f"Version {model.version} would break the clients of version {served['version']}: it"
            f" {', and it '.join(changes)}; promote it with force=true once they are ready."
        )
    name.live_version, model.promoted_by = model.version, key


def retire(name: NameRecord, model: ModelRecord) -> None:
    """Leave the name with no live version. Its clients still expect what this one served."""
    name.live_version, name.last_interface = None, _interface(model)


def _served(session: Session, name: NameRecord) -> Interface | None:
    if name.live_version is None:
        return name.last_interface
    live = sa.select(ModelRecord).filter_by(name=name.name, version=name.live_version)
    return _interface(session.scalars(live).one())


def _interface(model: ModelRecord) -> Interface:
    """Return what clients send to a version, and what they get back."""
    report = model.report
    return {
        "version": model.version,
        "target": report["target"],
        "classes": report["classes"],
        "columns": {feature["name"]: feature["type"] for feature in report["features"]},
    }


def _changes(old: Interface, new: Interface) -> Iterator[str]:
    if new["target"] != old["target"]:
        yield f"predicts the target {quote(new['target'])} instead of {quote(old['target'])}"
    if _as_sent(new["classes"]) != _as_sent(old["classes"]):
        yield f"answers with {_answers(new['classes'])} instead of {_answers(old['classes'])}"
    if added := [column for column in new["columns"] if column not in old["columns"]]:
        yield f"also needs {quote_some(added)}"
    if retyped := [
        column
        for column, kind in new["columns"].items()
        if kind in _READS and old["columns"].get(column, kind) not in _READS[kind]
    ]:
        yield f"needs another type of value in {quote_some(retyped)}"


def _as_sent(classes: list[Any] | None) -> list[tuple[bool, Any]]:
    """In Python `True` equals 1, but a client can tell them apart."""
    return [(isinstance(label, bool), label) for label in classes or ()]


def _answers(classes: list[Any] | None) -> str:
    if classes is None:
        return "numbers"
    more = f" and {len(classes) - 10:,} more" if len(classes) > 10 else ""
    return f"the labels {', '.join(map(repr, classes[:10]))}{more}"
