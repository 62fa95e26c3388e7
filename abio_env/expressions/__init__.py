"""Formulas as data, for theories, SBML and the fitter: one graph, and programs made from it."""
