"""A search for a secret network whose steps may saturate or be regulated."""
