"""Worlds that are composed from mechanisms and a grammar of rate laws, for `theorize`."""
