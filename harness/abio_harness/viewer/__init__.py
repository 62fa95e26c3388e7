"""A society in the browser, live or replayed."""
