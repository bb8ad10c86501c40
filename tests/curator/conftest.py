from contextlib import closing

import pytest

from tests.support.workspace import Team


@pytest.fixture
def team(tmp_path):
    """A workspace whose steering repository is the default one."""
    with closing(Team(tmp_path / "team")) as made:
        yield made


@pytest.fixture
def reviewed(team):
    """A workspace whose steering repository is a checkout that a person also works in."""
    return team.use_steering_checkout()
