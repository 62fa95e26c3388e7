"""What an agent is asked: one drafter a file, and what drafters share."""
