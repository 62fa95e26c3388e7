"""A run as tables and plots: in the terminal, as CSV and as one HTML page."""
