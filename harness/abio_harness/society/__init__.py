"""Societies in the harness: the one driver, its traces and assays, and studies of them."""
