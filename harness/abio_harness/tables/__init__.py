"""The tables and plots that read-outs, reports and boards are made of."""
