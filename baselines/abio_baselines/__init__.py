"""Blind, reference, PPO and language-model agents."""
