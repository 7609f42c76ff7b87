"""Why a file is being read, which decides how much of it a reader holds and in what form."""

from enum import Enum, auto


class Purpose(Enum):
    CELLS = auto()  # one piece, with all text as it was written
    TYPING = auto()  # one piece, in which plain numbers may be parsed already
    BATCHES = auto()  # pieces of bounded size, where the format allows
