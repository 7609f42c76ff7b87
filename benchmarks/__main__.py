"""Every speed and accuracy benchmark in turn: python -m benchmarks [SUITE]"""

import subprocess
import sys

ALONE = [
    "reading",
    "boosted_prediction",
    "forest_prediction",
    "serving",
    "start_and_idle",
    "explaining",
    "busy_machine",
    "model_life",
    "large_auto",
    "large_bag",
    "everything",
]
ON_A_SUITE = [
    ["bagging", "--million"],
    ["objectives"],
    ["accuracy"],
    ["accuracy", "--time-limit", "10"],
    ["accuracy", "--method", "blend"],
]

suite = sys.argv[1:]
for name, *options in [[name] for name in ALONE] + [each + suite for each in ON_A_SUITE if suite]:
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options], check=True)
if not suite:
    print("\nBagging and accuracy need a folder of tables: make bench SUITE=FOLDER")
