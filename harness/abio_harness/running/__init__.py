"""Planning a spec, playing its trials, and replaying them."""
