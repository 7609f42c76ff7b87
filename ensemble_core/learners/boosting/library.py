"""Whether LightGBM loads. Its wheels need an OpenMP library, which a new Mac does not have."""

import sys
from functools import cache
from importlib import import_module


@cache
def why_unusable() -> str | None:
    """Say what to install, or return None if LightGBM loads."""
    try:
        import_module("lightgbm")
    except (ImportError, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        fix = (
            "`brew install libomp`"
            if sys.platform == "darwin"
            else "`apt-get install libgomp1` or `dnf install libgomp`"
        )
        return (
            f"Boosting needs LightGBM, which cannot load ({cause}); "
            f"install OpenMP with {fix}, and start again."
        )
    return None
