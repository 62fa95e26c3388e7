"""A trial in the lab whose agent the harness calls: a script, a factory or a model."""
