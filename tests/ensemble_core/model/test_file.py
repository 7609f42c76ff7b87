"""A model file from anyone is either refused or safe to predict with."""

import copy
import os
import pickle
import resource
from contextlib import suppress
from pathlib import Path
from typing import get_args

import joblib
import numpy as np
import psutil
import pytest

from ensemble_core import InputError, ModelFileError, Options, load
from ensemble_core.features.matrix import EncodedRows
from ensemble_core.model import file
from ensemble_core.stored import Stored, annotations

STORED = Path(__file__).parents[2] / "stored"
FILES = sorted(STORED.rglob("*.joblib"))
BLEND = STORED / "0.1.0" / "blend.joblib"


def save(stored, path):
    """Write a file whose checksum is right, so that only the other checks can refuse it."""
    path.unlink(missing_ok=True)
    contents = {"format_version": 1, "checksum": file._checksum(stored), "model": stored}
    joblib.dump(contents, path, protocol=5)
    return path


def places(value):
    """Yield each container and key that leads to a value."""
    for key in value if isinstance(value, dict) else range(min(len(value), 8)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def test_every_kind_with_arrays_declares_its_checks():
    def has_array(hint):
        return "ndarray" in str(hint).lower() or any(map(has_array, get_args(hint)))

    def is_checked(kind, field):
        owners = [each for each in kind.__mro__ if field in getattr(each, "__annotations__", {})]
        return any("check" in vars(each) for each in kind.__mro__ if issubclass(each, owners[-1]))

    unchecked = [
        f"{kind.__name__}.{field}"
        for kind in Stored.kinds.values()
        for field, hint in annotations(kind).items()
        if has_array(hint) and not is_checked(kind, field)
    ]
    assert unchecked == []


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: np.array([x], object)])
@pytest.mark.parametrize(
    "dump",
    [
        joblib.dump,
        lambda value, path: joblib.dump(value, path, compress=3),
        lambda value, path: path.write_bytes(pickle.dumps(value, 0)),
    ],
)
def test_opening_a_file_runs_no_code(tmp_path, wrap, dump):
    dump({"format_version": 1, "model": wrap(MakesAFolder(tmp_path / "ran"))}, tmp_path / "model")
    with pytest.raises(ModelFileError):
        load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_a_list_that_is_used_twice_is_refused(tmp_path):
    nested = []
    for _ in range(60):
        nested = [nested, nested]
    joblib.dump({"format_version": 1, "checksum": 0, "model": nested}, tmp_path / "model")
    with pytest.raises(ModelFileError):
        load(tmp_path / "model")


def test_an_unknown_kind_and_a_lone_part_are_refused(tmp_path):
    stored = joblib.load(BLEND)["model"]
    with pytest.raises(ModelFileError, match="not a Foldstack model"):
        load(save(stored["target"], tmp_path / "model"))
    stored["ensemble"]["kind"] = "oracle"
    with pytest.raises(ModelFileError, match="unknown kind 'oracle'"):
        load(save(stored, tmp_path / "model"))


def test_a_model_needs_few_file_descriptors_to_open_and_keeps_one():
    load(BLEND)
    before, limits = psutil.Process().num_fds(), resource.getrlimit(resource.RLIMIT_NOFILE)
    spare = [os.open(os.devnull, os.O_RDONLY) for _ in range(2)]
    for descriptor in spare:
        os.close(descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, (spare[-1] + 1, limits[1]))
    try:
        model = load(BLEND)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert psutil.Process().num_fds() <= before + 1 and model.report.rows == 120


def test_changed_bytes_are_refused_or_change_nothing(tmp_path):
    rng, whole, model = np.random.default_rng(0), BLEND.read_bytes(), load(BLEND)
    for number in range(100):
        content = bytearray(whole[: rng.integers(len(whole))] if number % 10 == 0 else whole)
        content[rng.integers(len(content))] ^= rng.integers(1, 256)
        (tmp_path / f"{number}").write_bytes(content)
        with suppress(ModelFileError):
            outputs = load(tmp_path / f"{number}").outputs(model.typical)
            assert np.array_equal(outputs, model.outputs(model.typical))


def corrupted(value, rng):
    if isinstance(value, np.ndarray) and value.size:
        changed = value.copy()
        wild = [2**31 - 1, -(2**31), 10**6, 0, -1, value.flat[0].item() + 1]
        changed.flat[rng.integers(value.size)] = np.array(rng.choice(wild)).astype(value.dtype)
        shorter = np.delete(value, -1, axis=rng.integers(value.ndim))
        other = value.astype(np.int16 if value.dtype.kind == "i" else np.float16)
        choices = [changed, changed, changed, shorter, value[:0], value[None], other]
    elif isinstance(value, list):
        choices = [value[1:], value + copy.deepcopy(value[:1]), None]
    else:
        choices = [None, -1, 0, 3, 10**6, "text"]
    return choices[rng.integers(len(choices))]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "path", FILES, ids=lambda path: f"{path.relative_to(STORED).parts[0]}-{path.stem}"
)
def test_a_corrupt_model_is_refused_or_predicts(path, tmp_path):
    rng, stored, model = np.random.default_rng(0), joblib.load(path)["model"], load(path)
    rows = EncodedRows(np.tile(model.typical, (5, 1)))
    everywhere = list(places(stored))
    arrays = [(owner, key) for owner, key in everywhere if isinstance(owner[key], np.ndarray)]
    refusals = 0
    for number in range(150):
        among = arrays if number % 3 else everywhere
        owner, key = among[rng.integers(len(among))]
        original, owner[key] = owner[key], corrupted(owner[key], rng)
        try:
            opened = load(save(stored, tmp_path / "model"))
        except ModelFileError:
            refusals += 1
        else:
            with suppress(InputError):
                answer = opened.answer(rows, Options(coverage=0.5, members=True))
                assert len(answer.predictions) == len(rows.x)
        owner[key] = original
    assert refusals > 50
