"""How the monitor, outcomes and comparisons look in a terminal."""

from collections.abc import Sequence

from foldstack.cli.terminal import counted, folded, note, numeric, percent, say, table, warn
from foldstack.cli.views import Body, number

MAX_COLUMNS = 20


def monitor(report: Body) -> None:
    say(f"{counted(report['rows'], 'row')} from {report['since']} to {report['until']}", "bold")
    if report["rows"]:
        columns = sorted(report["columns"], key=lambda each: (not each["drifted"], -each["shift"]))
        drifted = sum(each["drifted"] for each in columns)
        shown = [*columns[: max(MAX_COLUMNS, drifted)], report["predictions"]]
        table(
            [folded("Column"), folded("Drifted"), numeric("Shift"), folded("Largest change")],
            map(_drift, shown),
        )
        say("")
        table([folded("Day"), numeric("Rows"), folded("Drifted")], map(_day, report["days"]))
    live = report["outcomes"]
    if live["rows"]:
        say("")
        say(
            f"On {counted(live['rows'], 'outcome')}, {live['metric']} is {number(live['score'])}"
            f"{_interval(live['score_interval'])}; promised: {number(live['promised_score'])}",
            "bold cyan",
        )
        coverage, promised = percent(live["coverage"]), percent(live["promised_coverage"])
        say(f"Coverage is {coverage}; promised: {promised}")
    warn([*report["warnings"], *live["warnings"]])


def _drift(each: Body) -> tuple[str, ...]:
    bins = zip(each["bins"], each["training"], each["recent"], strict=True)
    name, then, now = max(bins, key=lambda shares: abs(shares[2] - shares[1]))
    flag = "yes" if each["drifted"] else "no" if each["tested"] else "not tested"
    change = f"{name}: {percent(then)} to {percent(now)}"
    return each.get("column", "(predictions)"), flag, f"{each['shift']:.2f}", change


def _day(day: Body) -> tuple[str, ...]:
    names = day["drifted"] + ["(predictions)"] * day["predictions_drifted"]
    return day["day"], f"{day['rows']:,}", ", ".join(names)


def _interval(ends: Sequence[float] | None) -> str:
    return f" (95% interval {number(ends[0])} to {number(ends[1])})" if ends else ""


def receipt(counts: Body) -> None:
    say(", ".join(f"{counts[k]:,} {k}" for k in ("added", "repeated", "corrected", "unknown")))


def new_dataset(dataset: Body) -> None:
    note(f"{dataset['name']}: {counted(dataset['rows'], 'row')}")
    warn(dataset["warnings"])
    say(dataset["id"])


def compared(model: str, against: str, comparison: Body) -> None:
    rows = [(model, number(comparison["score"])), (against, number(comparison["against_score"]))]
    heading = f"{comparison['metric']} on {counted(comparison['rows'], 'row')}"
    table([folded("Model"), numeric(heading)], rows)
    say("")
    difference = number(comparison["difference"]) + _interval(comparison["difference_interval"])
    say(f"The difference is {difference}")
    verdict = comparison["verdict"]
    unclear = "These rows cannot tell the two apart"
    say(unclear if verdict == "unclear" else f"{model} is {verdict} than {against}", "bold cyan")
    warn(comparison["warnings"])
