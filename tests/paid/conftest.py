import pytest

from support.mock_provider import DUMMY_KEY, MockProvider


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
