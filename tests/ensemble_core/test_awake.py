import signal
import subprocess
import sys
import time

SCRIPT = """
import time
from ensemble_core import awake
with awake.skipping_sleep():
    print(flush=True)
    input()
    print(time.time() - awake.now())
print(time.time() - awake.now())
"""


def test_the_clock_stands_still_while_the_process_is_suspended():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SCRIPT], **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        process.send_signal(signal.SIGCONT)
        inside, afterwards = map(float, process.communicate(b"\n")[0].split())
    assert inside > 1.3
    assert abs(afterwards) < 0.3
