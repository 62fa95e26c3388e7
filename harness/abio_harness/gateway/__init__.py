"""A model for a program that has its own client, through the one gate and ledger."""
