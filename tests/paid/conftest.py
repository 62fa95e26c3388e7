import pytest

from support.gate_line import Line
from support.mock_provider import DUMMY_KEY, MockProvider
from support.paid_run import PaidRun


@pytest.fixture(autouse=True)
def dummy_keys(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("OPENAI_API_KEY", DUMMY_KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("abio_harness.paid.gate.FIRST_BACKOFF", 0.01)


@pytest.fixture
def server():
    with MockProvider() as server:
        yield server


@pytest.fixture
def paid_run(server, tmp_path):
    """Makes a run of one model on the mock server; `model` holds its settings."""

    def paid_run(provider="anthropic", model=None, home="first", **keys):
        entry = server.entry(provider, name="model") | (model or {})
        return PaidRun(tmp_path / home, entry, **keys)

    return paid_run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ledger.jsonl"


@pytest.fixture
def open_line(server, path):
    lines = []

    def open_line(provider="anthropic", ceiling=1.0, **settings):
        lines.append(Line(path, server.entry(provider, **settings), ceiling))
        return lines[-1]

    yield open_line
    for line in lines:
        line.ledger.close()
