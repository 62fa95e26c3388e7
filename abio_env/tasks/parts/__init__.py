"""Pieces of chemistry that several tasks build their worlds from."""
