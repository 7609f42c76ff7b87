"""A scorer: one API process's child, which does one piece of long work at a time."""

import os
from multiprocessing.connection import Connection

from foldstack.spawn import follow_parent

NICENESS = 19  # at 10, one-row requests often wait a whole scheduler tick for a core


def main() -> None:
    os.nice(NICENESS)  # first, since a thread keeps the priority that it was born with
    [descriptor] = follow_parent()

    from foldstack.offload.context import open_desk

    desk = open_desk()
    with Connection(descriptor) as pipe:
        try:
            while True:
                pipe.send(desk.carry_out(*pipe.recv()))
        except (EOFError, ConnectionError):
            return


if __name__ == "__main__":
    main()
