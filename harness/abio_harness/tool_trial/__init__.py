"""A trial in the lab whose agent calls the harness, through tools."""
