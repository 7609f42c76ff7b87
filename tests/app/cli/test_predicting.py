import json
import signal
import socket
import stat

import polars as pl
import pytest

from tests.app.cli.shell import Shell
from tests.app.harness import csv_bytes, line

ROWS = csv_bytes(note=["a", "b"], x=[10, 150])


@pytest.fixture(scope="module")
def model(api):
    return api.train(line(), method="bagging", learner="linear", n_members=3)["id"]


@pytest.mark.parametrize(
    ("name", "predictions"),
    [
        ("out.csv", lambda path: pl.read_csv(path)["prediction"].to_list()),
        ("out.PARQUET", lambda path: pl.read_parquet(path)["prediction"].to_list()),
        ("out.json", lambda path: json.loads(path.read_text())["predictions"]),
    ],
)
def test_the_output_has_the_format_of_its_name(shell, model, name, predictions):
    done = shell.json("predict", model, shell.write("in.csv", ROWS), "--output", name)
    assert done == {"model": model, "output": name, "warnings": []}
    assert predictions(shell.folder / name) == pytest.approx([20.5, 300.5])
    assert shell.files() == ["in.csv", name]


def test_reasons_effects_and_segments(shell, model):
    file = shell.write("in.csv", csv_bytes(note=["a", "b"], x=[10, 20], y=[20.5, 41.5]))
    shell.run("predict", model, file, "-o", "out.csv", "--reasons", "1")
    assert pl.read_csv(shell.folder / "out.csv")["reason_1_column"].to_list() == ["x", "x"]
    effect = shell.json("effects", model, "--column", "x")
    assert effect["predictions"] == pytest.approx([2 * x + 0.5 for x in effect["values"]])
    assert "Mean prediction" in shell.run("effects", model, "--column", "x")[0]
    segments = shell.json("evaluate", model, file, "--by", "note")["segments"]
    assert [each["score"] for each in segments] == pytest.approx([0, 1], abs=1e-6)
    assert "Segment" in shell.run("evaluate", model, file, "--by", "note")[0]


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_warnings_are_shown(shell, model, name):
    file = shell.write("in.csv", csv_bytes(x=[*range(200), "oops"]))
    assert "'oops'" in shell.run("predict", model, file, "-o", name, "--coverage", "0.9")[1]
    assert "interval" in (shell.folder / name).read_text()


def test_the_input_is_never_overwritten(shell, model):
    file = shell.write("in.csv", ROWS)
    (shell.folder / "link.csv").symlink_to(file)
    for name in ("./in.csv", "link.csv"):
        assert "is the file to score" in shell.fails("predict", model, file, "-o", name)
    assert (shell.folder / file).read_bytes() == ROWS


def test_an_earlier_output_survives_a_refusal_and_keeps_its_permissions(shell, model):
    output = shell.folder / shell.write("out.csv", b"earlier")
    output.chmod(0o600)
    file = shell.write("in.csv", csv_bytes(other=[1, 2]))
    assert "'x'" in shell.fails("predict", model, file, "-o", "out.csv")
    assert output.read_bytes() == b"earlier" and shell.files() == ["in.csv", "out.csv"]
    shell.run("predict", model, shell.write("in.csv", ROWS), "-o", "out.csv")
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_bad_names_are_refused(shell, model):
    file = shell.write("in.csv", ROWS)
    assert "Cannot read 'no.csv'" in shell.fails("predict", model, "no.csv", "-o", "out.csv")
    assert "Cannot write 'no/out.csv'" in shell.fails("predict", model, file, "-o", "no/out.csv")
    assert "`foldstack models`" in shell.fails("predict", "nothing", file, "-o", "out.csv")
    assert ".parquet" in shell.run("predict", model, file, "-o", "out.xlsx", code=2)[1]
    assert shell.files() == ["in.csv"]


@pytest.mark.parametrize(
    ("ending", "code"), [(None, 3), (signal.SIGINT, 130), (signal.SIGTERM, 130)]
)
def test_half_a_reply_leaves_no_file(tmp_path, ending, code):
    with socket.create_server(("127.0.0.1", 0)) as server:
        shell = Shell(f"http://127.0.0.1:{server.getsockname()[1]}", tmp_path)
        command = shell.start("predict", "m", shell.write("in.csv", ROWS), "-o", "out.csv")
        with server.accept()[0] as connection:
            request = b""
            while not request.endswith(b"\r\n0\r\n\r\n"):
                request += connection.recv(65536)
            connection.sendall(
                b"HTTP/1.1 200 OK\r\nFoldstack-Model: m\r\nContent-Length: 99\r\n\r\nx,prediction\n"
            )
            if ending:
                command.send_signal(ending)
                command.wait()
        _, err = command.communicate()
    assert command.returncode == code and len(err.splitlines()) == 1, err
    assert shell.files() == ["in.csv"]
