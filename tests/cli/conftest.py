import pytest
from drawing import disc_counter


@pytest.fixture
def exact(monkeypatch):
    """Make the command count discs."""
    counter = disc_counter()
    monkeypatch.setattr("scalecount.jobs.batch.load", lambda model, **hardware: counter)
    return counter
