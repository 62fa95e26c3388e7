"""Theories: equations in a subset of Antimony, which are parsed, simulated and examined."""

from abio_env.theories.protocol import Intervention, Protocol
from abio_env.theories.simulation import simulate
from abio_env.theories.tokens import TheoryError

__all__ = ["Intervention", "Protocol", "TheoryError", "simulate"]
