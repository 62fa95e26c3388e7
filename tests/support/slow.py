"""Cases that only `make test-slow` runs, beside a small one that always does."""

import pytest


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)
