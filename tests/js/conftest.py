import pytest

from pageset.js.evaluation import Evaluation


@pytest.fixture
def evaluations(monkeypatch):
    """Grows by one whenever a page's scripts are evaluated in this process, and not just replayed."""
    seen, record = [], Evaluation.record
    monkeypatch.setattr(Evaluation, "record", lambda self: seen.append(1) or record(self))
    return seen
