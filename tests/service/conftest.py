import pytest
from services import as_json, serving


@pytest.fixture(scope="session")
def folder(detector, tmp_path_factory):
    """The detector, saved."""
    path = tmp_path_factory.mktemp("served") / "detector"
    detector.save(path)
    return path


@pytest.fixture(scope="session")
def rows(later):
    """The payments that follow its history, as JSON."""
    return as_json(later)


@pytest.fixture
def db(tmp_path):
    return f"sqlite:///{tmp_path / 'journal.db'}"


@pytest.fixture
def api(folder, db):
    """A service on an empty journal."""
    with serving(folder, db) as running:
        yield running
