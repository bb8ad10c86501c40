from contextlib import closing

import pytest

from tests.support.workspace import Team

# Every test in these that uses `team` runs on both databases. The rest are mostly about git.
_ON_BOTH = {"backup", "curation", "forget", "grouping", "memories", "search", "settling", "staleness", "store"}


def pytest_generate_tests(metafunc):
    if "database_url" in metafunc.fixturenames and metafunc.module.__name__.rpartition("test_")[2] in _ON_BOTH:
        metafunc.parametrize("database_url", ["sqlite", "postgres"], indirect=True)


@pytest.fixture
def database_url(request):
    """None for the SQLite file in the home folder."""
    return request.getfixturevalue("postgres") if getattr(request, "param", None) == "postgres" else None


@pytest.fixture
def team(tmp_path, database_url):
    """A workspace whose steering repository is the default one."""
    with closing(Team(tmp_path / "team", database_url=database_url)) as made:
        yield made


@pytest.fixture
def reviewed(team):
    """A workspace whose steering repository is a checkout that a person also works in."""
    return team.use_steering_checkout()
