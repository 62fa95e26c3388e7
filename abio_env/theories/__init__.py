"""Theories: equations in a subset of Antimony, which are parsed, simulated and examined."""

from abio_env.expressions.tokens import TheoryError
from abio_env.theories.protocol import Intervention, Protocol
from abio_env.theories.simulation import simulate

__all__ = ["Intervention", "Protocol", "TheoryError", "simulate"]
