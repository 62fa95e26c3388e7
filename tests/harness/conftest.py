import pytest
from matplotlib.figure import Figure

from abio_harness.scheduler.verify import Verdict
from abio_harness.tables.plots import Images


@pytest.fixture(autouse=True)
def one_worker_unless_asked(monkeypatch):
    monkeypatch.setattr("abio_harness.scheduler.sweep.default_workers", lambda: 1)


@pytest.fixture
def unrendered_plots(monkeypatch):
    """For tests of a page's words and tables. Each plot is drawn, but not laid out or saved."""

    def images_of(draw):
        draw(Figure())
        return Images("", "")

    monkeypatch.setattr("abio_harness.report.html.images_of", images_of)


@pytest.fixture
def trusted_runs(monkeypatch):
    """For tests of what a board shows, on runs that other tests replay."""
    monkeypatch.setattr("abio_harness.leaderboard.board.verify", lambda *_: Verdict())
