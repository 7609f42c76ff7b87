import pytest

pytest.register_assert_rewrite("tests.app.harness")
pytest_plugins = ["tests.app.servers"]


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One running service for all the tests that need no settings of their own."""
    from tests.app.harness import Service

    with Service(tmp_path_factory.mktemp("api") / "data", job_niceness=0) as service:
        yield service
