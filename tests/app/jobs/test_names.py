import pytest

from foldstack.jobs.names import is_name
from tests.app.harness import QUICK, line


@pytest.mark.parametrize("name", ["ग्राहक", "ลูกค้า", "پیش\u200cبینی", "cafe\u0301"])
def test_a_name_in_any_script_trains_and_predicts(api, name):
    model = api.train(line(), name=name, **QUICK)
    assert api.get(f"/models/{name}@1")["id"] == model["id"]
    assert api.predict(name, {"x": 3}) == api.predict(model, {"x": 3})


@pytest.mark.parametrize("name", ["", "\u0301a", "a ", ".a", "a/b", "a\n", "a\u202eb", "a\x00"])
def test_what_could_not_stand_in_an_address_is_no_name(name):
    assert not is_name(name)
