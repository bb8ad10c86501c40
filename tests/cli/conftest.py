import pytest

from tests.support.cli import Project, oxagen  # noqa: F401

_ALSO_OVER_HTTP = (
    "test_history",
    "test_import",
    "test_memory",
    "test_pull_requests",
    "test_records",
    "test_writing",
)
_OPEN_THE_LOCAL_STORE = (
    "test_forgetting_erases_what_was_found_about_the_paths_it_names",
    "test_forgetting_leaves_no_byte_and_the_text_stays_out",
)


def pytest_generate_tests(metafunc):
    is_story = metafunc.definition.path.stem in _ALSO_OVER_HTTP and "oxagen" in metafunc.fixturenames
    if is_story and metafunc.function.__name__ not in _OPEN_THE_LOCAL_STORE:
        metafunc.parametrize("oxagen", ["local", "http"], indirect=True)


@pytest.fixture
def project(user_home):
    return Project(user_home)


@pytest.fixture
def learned(project):
    """Three memories, which two runs, one run and no run have used."""
    pnpm = project.remember("use-pnpm", "Never install packages with npm; use pnpm.")
    seed = project.remember("seed", "Run `make seed` before the integration tests.", type="project")
    project.remember("staging", "Staging was down on Tuesday.", type="project")
    project.run(pnpm, seed)
    project.run(pnpm)
    return project
