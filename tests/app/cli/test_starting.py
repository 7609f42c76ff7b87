"""What happens before any service answers."""

import subprocess
import sys
from pathlib import Path

import pytest
import typer

from foldstack.cli import cli
from tests.app.cli.shell import Shell
from tests.app.harness import FOLDSTACK, environment, free_port

HEAVY = {"numpy", "polars", "numba", "lightgbm", "fastapi", "sqlalchemy", "sklearn", "scipy"}


@pytest.fixture
def nowhere():
    return f"http://127.0.0.1:{free_port()}"


def imported(url, *words):
    command = [sys.executable, "-X", "importtime", FOLDSTACK, *words]
    log = subprocess.run(command, env=environment(url=url), capture_output=True, text=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_help_and_client_commands_import_nothing_heavy(nowhere):
    for words in (["--help"], ["train", "--help"]):
        assert imported(nowhere, *words) & {*HEAVY, "httpx", "typer"} == {"typer"}
    assert imported(nowhere, "train", __file__, "--target", "y") & {*HEAVY, "httpx"} == {"httpx"}


def test_with_no_service_it_says_how_to_start_one(nowhere, tmp_path):
    secret = nowhere.replace("//", "//me:secret@")
    said = Shell(secret, tmp_path).fails("models", code=3)
    assert nowhere in said and "`foldstack serve`" in said and "secret" not in said


@pytest.mark.parametrize("url", ["127.0.0.1:{port}", "http://127.0.0.1:{port}x", "http://:{port}"])
def test_a_malformed_address_is_named(url, tmp_path):
    assert "FOLDSTACK_URL" in Shell(url.format(port=free_port()), tmp_path).fails("models")


def test_the_manual_has_every_command_and_option():
    manual = (Path(__file__).parents[3] / "docs" / "cli.md").read_text()
    for name, command in typer.main.get_command(cli).commands.items():
        assert f"foldstack {name}" in manual
        options = [word for each in command.params for word in each.opts if word.startswith("--")]
        assert [option for option in options if option not in manual] == []
