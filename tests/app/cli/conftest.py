import pytest

pytest.register_assert_rewrite("tests.app.cli.shell")


@pytest.fixture
def shell(api, tmp_path):
    from tests.app.cli.shell import Shell

    return Shell(api.url, tmp_path)
