import pytest

pytest.register_assert_rewrite("tests.service.harness")


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One running service for all the tests that need no settings of their own."""
    from tests.service.harness import Service

    with Service(tmp_path_factory.mktemp("api") / "data", job_niceness=0) as service:
        yield service
