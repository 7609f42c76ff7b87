"""The installed `foldstack` command, pointed at a service of the test's own."""

import json
import os
import pty
import subprocess
from contextlib import suppress

from tests.app.harness import FOLDSTACK, environment

QUICKLY = ("--method", "bagging", "--n-members", "10")


class Shell:
    def __init__(self, url, folder, **settings):
        self.folder = folder
        self.env = environment(url=url, **settings) | {"TERM": "xterm"}
        self._place = {"cwd": folder, "env": self.env}

    def write(self, name, content):
        (self.folder / name).write_bytes(content)
        return name

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())

    def start(self, *words):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([FOLDSTACK, *words], **pipes, **self._place)

    def run(self, *words, code=0):
        """What it printed: the output, then the errors."""
        process = self.start(*words)
        out, err = process.communicate()
        assert process.returncode == code, err
        return out, err

    def json(self, *words):
        return json.loads(self.run(*words, "--json")[0])

    def fails(self, *words, code=1):
        """The one line that says why."""
        out, err = self.run(*words, code=code)
        assert out == "" and len(err.splitlines()) == 1, err
        return err

    def on_a_terminal(self, *words):
        ours, theirs = pty.openpty()
        seen = b""
        with subprocess.Popen([FOLDSTACK, *words], stdout=theirs, stderr=theirs, **self._place):
            os.close(theirs)
            with suppress(OSError):  # how a terminal says that it has closed
                while piece := os.read(ours, 65536):
                    seen += piece
        os.close(ours)
        return seen.decode()
