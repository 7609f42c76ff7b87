"""The errors that end a command, and the service's messages in the command line's terms."""

import re

from ensemble_core.errors import FoldstackError
from foldstack.client.errors import Unreachable

# The service's messages name API options and endpoints. These are their command-line forms.
_AS_COMMANDS = {
    r"(?<= )`(sheet|encoding|header|dayfirst|decimal|missing|types)`": r"--\1",
    r"\bPOST /datasets/combine\b": "`foldstack combine`",
    r"'(id|actual)_column'": r"--\1-column",
    r"\bforce=true\b": "--force",
    r"\bGET /(models|jobs|datasets|keys) lists": r"`foldstack \1` lists",
}


class CommandError(FoldstackError):
    pass


class Interrupted(CommandError):
    pass


def exit_code(error: Exception) -> int:
    codes: dict[type, int] = {Unreachable: 3, Interrupted: 130}
    return codes.get(type(error), 1)


def in_command_terms(message: str) -> str:
    for pattern, replacement in _AS_COMMANDS.items():
        message = re.sub(pattern, replacement, message)
    return message
