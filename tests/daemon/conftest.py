import pytest


@pytest.fixture
def background(ann):
    """Stops whichever daemon a test's commands leave running."""
    yield
    ann.run("daemon", "stop")
