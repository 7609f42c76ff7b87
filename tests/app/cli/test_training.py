import signal

import pytest

from tests.app.cli.shell import QUICKLY, Shell
from tests.app.harness import Service, csv_bytes, line
from tests.ensemble_core.panels import dates

ENDLESSLY = ("--method", "bagging", "--learner", "mlp", "--n-members", "10000")


def test_training_prints_the_score_and_the_members(shell, api):
    file = shell.write("line.csv", line())
    out, _ = shell.run("train", file, "--target", "y", "--name", "printed", *QUICKLY)
    model = api.get("/models/printed")
    table = {words[0]: words[1:] for words in map(str.split, out.splitlines()) if words}
    assert out.startswith("printed@1 (live) predicts y")
    for member in [*model["members"], {"name": "Ensemble", "score": model["score"]}]:
        assert float(table[member["name"]][0]) == float(f"{member['score']:.4g}")
    assert shell.run("inspect", "printed")[0] == out


def test_options_reach_the_job(shell):
    table = csv_bytes(x=range(60), z=[1, 2, 3] * 20, skip=range(60), y=[0, 1] * 30)
    model = shell.json(
        *("train", shell.write("t.csv", table), "--target", "y", "--positive", "0"),
        *("--method", "blend", "--member", "linear", "--member", "tree", "--metric", "f1"),
        *("--ignore", "skip", "--types", "z:category"),
        *("--set", "validation.folds=3", "--set", "weights=uniform"),
    )
    assert [(m["name"], m["weight"]) for m in model["members"]] == [("linear", 0.5), ("tree", 0.5)]
    assert {f["name"]: f["type"] for f in model["features"]} == {"x": "number", "z": "category"}
    assert (model["metric"], model["positive"]) == ("f1", 0)
    assert "3 folds" in model["validation"]


@pytest.mark.parametrize("horizon", ["14", "2 weeks"])
def test_the_horizon_is_steps_or_text(shell, horizon):
    table = csv_bytes(day=dates("2024-01-01", 200), y=range(200))
    words = ("train", shell.write("days.csv", table), "--target", "y", "--horizon", horizon)
    assert shell.json(*words, *QUICKLY)["structure"]["horizon"] == 14


def test_a_dry_run_says_what_was_found_and_leaves_nothing(shell, api):
    file = shell.write("days.csv", csv_bytes(day=dates("2024-01-01", 200), y=range(200)))
    before = [api.get(path, limit=0)["total"] for path in ("/datasets", "/jobs")]
    assert "time: day" in shell.run("train", file, "--target", "y", "--dry-run")[0]
    assert [api.get(path, limit=0)["total"] for path in ("/datasets", "/jobs")] == before


def test_costs_and_directions_reach_the_job_and_are_shown(shell, api):
    file = shell.write("loans.csv", csv_bytes(debt=range(60), y=[0, 0, 1] * 10 + [1, 1, 0] * 10))
    words = ("train", file, "--target", "y", "--method", "blend", "--member", "ridge")
    out, _ = shell.run(*words, "--name", "costly", "--costs", "1", "3", "--increasing", "debt")
    model = api.get("/models/costly")
    assert (model["threshold"], model["monotone"]) == (0.25, {"debt": "increasing"})
    assert "Increasing in debt" in out and "(always positive 0.5000; always negative 1.500)" in out
    assert "--decreasing" in shell.run(*words, "--increasing", "a", "--decreasing", "a", code=2)[1]


def test_a_quantile_and_an_exposure_reach_the_job_and_are_shown(shell):
    table = csv_bytes(age=range(60), years=[0.5, 1] * 30, y=[0, 1, 4] * 20)
    out, _ = shell.run(
        *("train", shell.write("claims.csv", table), "--target", "y", "--method", "blend"),
        *("--member", "ridge", "--quantile", "0.9", "--exposure", "years"),
    )
    assert "Predicts the quantile 0.9\nProportional to years\npinball" in out


def test_a_refusal_names_the_option_that_settles_it(shell):
    days = [f"0{1 + i % 9}/0{1 + i % 7}/2024" for i in range(60)]
    words = ("train", shell.write("d.csv", csv_bytes(day=days, y=range(60))), "--target", "y")
    assert "set --dayfirst to true or false" in shell.fails(*words, *QUICKLY)
    assert shell.json(*words, *QUICKLY, "--dayfirst", "true")["features"][0]["type"] == "datetime"


def test_a_refused_job_leaves_no_dataset(shell, api):
    before = api.get("/datasets", limit=0)["total"]
    assert "'why'" in shell.fails("train", shell.write("t.csv", line()), "--target", "why")
    assert api.get("/datasets", limit=0)["total"] == before


def test_a_failed_job_is_a_failed_command(shell):
    file = shell.write("t.csv", csv_bytes(p=range(40), y=["a", "b"] * 20))
    members = 'members=[{"learner": "column", "columns": ["p"]}]'
    words = ("train", file, "--target", "y", "--method", "blend", "--set", members, "--json")
    out, err = shell.run(*words, code=1)
    assert out == "" and "failed: Column 'p'" in err


def test_ctrl_c_leaves_the_job_running_and_says_so(shell, api):
    training = shell.start("train", shell.write("t.csv", line()), "--target", "y", *ENDLESSLY)
    job = next(each for each in training.stderr if each.startswith("Job ")).split()[1]
    try:
        training.send_signal(signal.SIGINT)
        _, err = training.communicate()
        assert training.returncode == 130
        assert "goes on" in err and f"foldstack cancel {job}" in err
        assert shell.json("inspect", job)["status"] in ("queued", "running")
        assert shell.json("cancel", job)["status"] == "cancelled"
    finally:
        api.http.post(f"/jobs/{job}/cancel")
    assert "was cancelled" in shell.run("watch", job, code=1)[1]


def test_the_weekly_cycle(shell, api):
    shell.run("train", shell.write("1.csv", line()), "--target", "y", "--name", "a week", *QUICKLY)
    job = shell.run("retrain", "a week", shell.write("2.csv", line(200)), "--detach")[0].strip()
    assert "foldstack promote 'a week@2'" in shell.run("watch", job)[1]
    old, new = (shell.json("evaluate", f"a week@{version}", "2.csv") for version in (1, 2))
    assert new["score"] < old["score"]
    assert shell.run("promote", "a week@2")[0] == "a week@2 is live.\n"
    listed = [row.split()[1:3] for row in shell.run("models", "a week")[0].splitlines()[2:]]
    assert listed == [["week@2", "live"], ["week@1", "y"]]
    assert job in shell.run("jobs")[0]
    assert api.get("/models/a week")["dataset_id"] in shell.run("datasets")[0]


def test_a_terminal_gets_progress_bars_but_no_markup_or_escapes_from_the_data(shell):
    target, escape = "[bold]y[/red] :smile:", "\x1b]0;title\x07"
    table = csv_bytes(**{f"x{escape}": range(60), target: range(60)})
    file = shell.write(f"[red]{escape}.csv", table)
    seen = shell.on_a_terminal("train", file, "--target", target, *QUICKLY)
    assert "[red]" in seen and "100%" in seen and "━" in seen
    assert f"predicts {target}" in seen
    seen += shell.on_a_terminal("datasets") + shell.on_a_terminal("inspect", escape)
    assert "\x1b]" not in seen and "\x07" not in seen and "\\x1b]0;title" in seen


def test_text_outside_the_terminals_encoding_is_no_crash(shell, api):
    dataset = api.upload(csv_bytes(**{"größe 高": range(5), "y": range(5)}))
    shell.env["PYTHONIOENCODING"] = "ascii"
    assert "gr\\xf6\\xdfe \\u9ad8" in shell.run("inspect", dataset["id"])[0]
    assert "encoding" in shell.fails("models", b"\xff")


def test_a_job_is_followed_through_a_restart_with_a_key(tmp_path):
    key = "a-key-for-the-command-tests"
    with Service(tmp_path / "data", api_key=key, job_workers=0) as service:
        assert "FOLDSTACK_API_KEY" in Shell(service.url, tmp_path).fails("jobs")
        shell = Shell(service.url, tmp_path, api_key=key)
        training = shell.start("train", shell.write("t.csv", line()), "--target", "y", *QUICKLY)
        assert training.stderr.readline().startswith("Job ")
        service.kill()
        assert "not answering" in training.stderr.readline()
        service.env["FOLDSTACK_JOB_WORKERS"] = "1"
        service.start()
        out, err = training.communicate()
    assert training.returncode == 0 and "Ensemble" in out, err


def test_columns_of_predictions_are_blended_by_name(shell):
    table = csv_bytes(high=range(3, 63), low=range(-1, 59), y=range(60))
    words = ("train", shell.write("p.csv", table), "--target", "y", "--method", "blend")
    model = shell.json(*words, "--column", "high", "--column", "low")
    assert {m["name"]: round(m["weight"], 6) for m in model["members"]} == {
        "high": 0.25,
        "low": 0.75,
    }


def test_a_tuned_threshold_is_shown(shell, api):
    file = shell.write("rare.csv", csv_bytes(x=range(90), y=["no"] * 70 + ["no", "yes"] * 10))
    options = ("--method", "select", "--member", "linear", "--metric", "f1", "--name", "tuned")
    out, _ = shell.run("train", file, "--target", "y", *options)
    threshold = api.get("/models/tuned")["threshold"]
    assert f"Predicts yes from a probability of {threshold:.4g}" in out
