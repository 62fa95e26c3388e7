"""Reaction networks as data, and the compiled kernel that integrates them."""
