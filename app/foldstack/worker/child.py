"""The process that trains. It touches no record, so it can be killed at any moment."""

import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

from foldstack.spawn import starting
from foldstack.worker.messages import News, Order


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders: SimpleQueue[Order] = SimpleQueue()
    threading.Thread(target=_take_orders, args=(orders,), daemon=True).start()
    _give_way(int(sys.argv[1]))
    pipe = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a library prints goes to the log, not to the worker
    lock = threading.Lock()

    def tell(news: News) -> None:
        with lock:
            pipe.write(json.dumps(vars(news)) + "\n")

    with starting():
        from foldstack.worker.training import carry_out, warm

        warm()
    tell(News("ready"))
    while True:
        tell(carry_out(orders.get(), tell))


def _give_way(niceness: int) -> None:
    """Predictions get the cores first, and the kernel kills this first when memory runs out."""
    os.nice(niceness)  # Linux applies it to this thread, and those yet to start
    with suppress(OSError):  # Linux only
        Path("/proc/self/oom_score_adj").write_text("1000")


def _take_orders(orders: SimpleQueue[Order]) -> None:
    try:
        with os.fdopen(os.dup(sys.stdin.fileno())) as lines:
            for line in lines:
                orders.put(Order(**json.loads(line)))
    finally:
        os._exit(0)  # the worker is gone


if __name__ == "__main__":
    main()
