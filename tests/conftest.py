import os
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings

from tests.support.isolation import scratch_environment
from tests.support.postgres import own_cluster, postgres, shared_cluster  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _scratch_session(tmp_path_factory):
    """Covers fixtures that outlive one test."""
    with mock.patch.dict(os.environ, scratch_environment(tmp_path_factory.mktemp("home")), clear=True):
        yield


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """Each test gets an empty home directory, starts in it, and inherits no key or token."""
    home = tmp_path / "home"
    with mock.patch.dict(os.environ, scratch_environment(home), clear=True):
        monkeypatch.chdir(home)
        yield home


@pytest.fixture
def oxagen_home(user_home):
    return user_home / ".oxagen"
