"""The service's responses, formatted for a terminal."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from shlex import quote
from typing import Any

from rich.table import Column

from foldstack.cli.terminal import (
    counted,
    folded,
    note,
    numeric,
    percent,
    say,
    table,
    unwrapped,
    warn,
)
from foldstack.client.progress import number, printable

Body = Mapping[str, Any]

MAX_MEMBERS = 15
MAX_COLUMNS = 8


def reference(model: Body) -> str:
    return f"{model['name']}@{model['version']}"


def model(report: Body) -> None:
    live = "live" if report["live"] else "not live"
    say(f"{reference(report)} ({live}) predicts {report['target']}", "bold")
    say(f"{report['method']} on {counted(report['rows'], 'row')}: {report['combiner']}")
    for action in ("trained", "promoted"):
        if key := report[f"{action}_by"]:
            say(f"{action.capitalize()} by {key['name']}")
    if quantile := report["quantile"]:
        say(f"Predicts the quantile {quantile:g}")
    if exposure := report["exposure"]:
        say(f"Proportional to {exposure}")
    for column, direction in (report["monotone"] or {}).items():
        say(f"{direction.capitalize()} in {column}")
    _score(report)
    say(f"Validation: {report['validation']}")
    if (threshold := report["threshold"]) not in (None, 0.5):
        say(f"Predicts {report['positive']} from a probability of {number(threshold)}")
    say("")
    _members(report)
    if columns := [each["column"] for each in report["importance"] if each["importance"] > 0]:
        say("")
        say(f"Relies most on: {', '.join(columns[:MAX_COLUMNS])}")
    for dropped in report["dropped"][:MAX_COLUMNS]:
        say(f"Left out {dropped['column']}: {dropped['reason']}")
    if (more := len(report["dropped"]) - MAX_COLUMNS) > 0:
        say(f"Left out {more:,} more")
    warn(report["warnings"])
    if report["live"]:
        note(f"To use it: foldstack predict {quote(report['name'])} FILE --output scored.csv")
    else:
        note(f"To make it live: foldstack promote {quote(reference(report))}")


def _score(scored: Body) -> None:
    interval = scored["score_interval"]
    notes = [
        f"{'higher' if scored['higher_is_better'] else 'lower'} is better",
        *([f"95% interval {number(interval[0])} to {number(interval[1])}"] if interval else []),
        f"{scored['baseline_kind'].replace('_', ' ')} baseline {number(scored['baseline'])}",
    ]
    say(f"{scored['metric']} {number(scored['score'])} ({'; '.join(notes)})", "bold cyan")
    if cost := scored["cost"]:
        ways = (f"always {w} {number(cost[f'always_{w}'])}" for w in ("positive", "negative"))
        say(f"Cost for each row {number(cost['per_row'])} ({'; '.join(ways)})")


def _members(report: Body) -> None:
    def rank(member: Body) -> tuple[float, bool, float]:
        sign = -1 if report["higher_is_better"] else 1
        return -abs(member["weight"] or 0), member["score"] is None, sign * (member["score"] or 0)

    members = sorted(report["members"], key=rank)
    rows = [(m["name"], number(m["score"]), percent(m["weight"])) for m in members[:MAX_MEMBERS]]
    if more := len(members) - len(rows):
        rows.append((f"and {more:,} more", "", ""))
    rows.append(("Ensemble", number(report["score"]), ""))
    table([folded("Member"), numeric(report["metric"]), numeric("Weight")], rows)


def preview(found: Body) -> None:
    say(f"{found['task']} on {counted(found['rows'], 'row')}, scored by {found['metric']}", "bold")
    for name, value in found["structure"].items():
        if value:
            say(f"{name}: {', '.join(value) if isinstance(value, list) else value}")
    for each in found["dropped"]:
        say(f"{each['column']} is left out. {each['reason']}")
    warn(found["warnings"])


def evaluation(scored: Body) -> None:
    _score(scored)
    say("")
    rows = [(name, number(value)) for name, value in scored["metrics"].items()]
    table([folded("Metric"), numeric(f"On {counted(scored['rows_scored'], 'row')}")], rows)
    if segments := scored["segments"]:
        say("")
        table(
            [folded("Segment"), numeric("Rows"), numeric(scored["metric"])],
            [(_value(s["value"]), f"{s['rows']:,}", number(s["score"])) for s in segments],
        )
    warn(scored["warnings"])


def effect(found: Body) -> None:
    labels = found["classes"] if found["label"] is None else [found["label"]]
    headers = [f"Probability of {label}" for label in labels or ()] or ["Mean prediction"]
    rows = [
        (value, *map(number, means if isinstance(means, list) else [means]))
        for value, means in zip(found["values"], found["predictions"], strict=True)
    ]
    table([folded(printable(found["column"])), *map(numeric, map(printable, headers))], rows)


def _value(value: object) -> object:
    return "(missing)" if value is None else value


def job(found: Body) -> None:
    say(f"Job {found['id']}: {_status(found)}", "bold")
    say(f"Trains {found['name']} to predict {found['target']}, by {found['method']}")
    if found["model_id"]:
        say(f"Model {found['model_id']}")
    elif detail := found["error"] or found["message"]:
        say(detail)


def dataset(found: Body) -> None:
    say(f"{found['name']}: {counted(found['rows'], 'row')}", "bold")
    table(
        [folded("Column"), folded("Type"), numeric("Distinct"), numeric("Missing")],
        [
            (c["name"], c["type"], f"{c['distinct']:,}", f"{c['missing']:,}")
            for c in found["columns"]
        ],
    )
    warn(found["warnings"])


def models(page: Body) -> None:
    columns = [
        folded("Model"),
        unwrapped("Live"),
        folded("Predicts"),
        unwrapped("Method"),
        numeric("Score"),
    ]
    rows = [
        (
            reference(each),
            "live" if each["live"] else "",
            each["target"],
            each["method"],
            f"{each['metric']} {number(each['score'])}",
        )
        for each in page["items"]
    ]
    _page(page, "models", columns, rows)


def jobs(page: Body) -> None:
    rows = [(each["id"], each["name"], _status(each)) for each in page["items"]]
    _page(page, "jobs", [unwrapped("Job"), folded("Model"), unwrapped("Status")], rows)


def datasets(page: Body) -> None:
    rows = [(each["id"], each["name"], f"{each['rows']:,}") for each in page["items"]]
    _page(page, "datasets", [unwrapped("Dataset"), folded("Name"), numeric("Rows")], rows)


def keys(page: Body) -> None:
    rows = [(each["id"], each["name"], each["role"]) for each in page["items"]]
    _page(page, "keys", [unwrapped("Key"), folded("Name"), unwrapped("Role")], rows)


def _page(page: Body, plural: str, columns: list[Column], rows: Sequence[Sequence[str]]) -> None:
    if not page["total"]:
        note(f"There are no {plural} to list.")
        return
    times = [datetime.fromisoformat(each["created_at"]).astimezone() for each in page["items"]]
    dated = [(*row, f"{time:%Y-%m-%d %H:%M}") for row, time in zip(rows, times, strict=True)]
    table([*columns, unwrapped("Created")], dated)
    if len(rows) < page["total"]:
        note(f"The newest {len(rows):,} of {page['total']:,}; --limit lists more.")


def _status(found: Body) -> str:
    status = found["status"]
    return f"running {percent(found['progress'])}" if status == "running" else status
