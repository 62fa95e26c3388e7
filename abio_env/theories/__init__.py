"""Theories: equations in a subset of Antimony, which are parsed, simulated and examined."""

from abio_env.theories.simulation import Protocol, simulate
from abio_env.theories.tokens import TheoryError

__all__ = ["Protocol", "TheoryError", "simulate"]
