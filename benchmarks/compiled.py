"""Trees as the two compiled peers run them: ONNX Runtime and TL2cgen."""

import hashlib
import sys
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

Predict = Callable[[np.ndarray], np.ndarray]


def onnx_predictor(onnx_model: Any, threads: int) -> Predict:
    """Return a function from float32 rows to the last output: values, or probabilities."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Idle threads that spin would slow whichever side is timed next.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(onnx_model.SerializeToString(), options)
    name = session.get_inputs()[0].name
    return lambda x: session.run(None, {name: x})[-1]


def tl2cgen_predictor(treelite_model: Any, threads: int) -> Predict:
    """Compile with gcc. That takes minutes, so the library is kept in the temporary folder."""
    import tl2cgen

    folder = Path(tempfile.gettempdir()) / "foldstack-tl2cgen"
    folder.mkdir(exist_ok=True)
    folder.chmod(0o700)  # fails if the folder is someone else's, whose code must not be loaded
    library = folder / f"{hashlib.sha256(treelite_model.serialize_bytes()).hexdigest()[:16]}.so"
    if not library.exists():
        with redirect_stdout(sys.stderr):  # its log would break the table
            tl2cgen.export_lib(
                treelite_model, "gcc", library, {"parallel_comp": 100}, nthread=threads
            )
    predictor = tl2cgen.Predictor(library, nthread=threads)
    return lambda x: predictor.predict(tl2cgen.DMatrix(x))
