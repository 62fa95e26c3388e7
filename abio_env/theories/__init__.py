"""Theories: equations in a subset of Antimony, which are parsed, simulated, fitted and examined."""

from abio_env.expressions.tokens import TheoryError
from abio_env.theories.fitting.constants import Fit, fit
from abio_env.theories.protocol import Intervention, Protocol
from abio_env.theories.simulation import simulate

__all__ = ["Fit", "Intervention", "Protocol", "TheoryError", "fit", "simulate"]
