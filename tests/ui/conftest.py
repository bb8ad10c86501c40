from contextlib import closing

import pytest

from tests.support.pages import local_pages
from tests.support.workspace import Team


@pytest.fixture
def team(tmp_path):
    with closing(Team(tmp_path / "team")) as made:
        yield made


@pytest.fixture
def link(team):
    with local_pages(team.curator) as url:
        yield url
