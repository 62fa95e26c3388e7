"""Runs on one suite, checked, ranked and published as a static site."""
