"""Wrappers that stand between a lab and its agent."""
