"""Planning a run, spreading its trials over workers, and replaying them."""
