"""Sweeps, records, statistics and reports."""
