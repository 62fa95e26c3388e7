"""Blind and scripted agents, which are the controls."""
