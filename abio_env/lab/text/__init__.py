"""What an agent reads: the brief, and each turn as text."""
