"""Trials whose agent is outside the harness, and calls in through tools."""
