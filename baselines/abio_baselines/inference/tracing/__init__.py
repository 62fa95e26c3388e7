"""A search for the steps of a secret wiring, which may saturate or be regulated."""
