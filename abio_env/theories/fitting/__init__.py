"""Fitting a theory's constants to experiments.

`constants.fit` takes text. Under it, a `least_squares.Problem` fits any `program.Program` to
`batch.Batch`es, which is what a search over structures uses.
"""
