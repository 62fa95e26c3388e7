"""What a run is asked to do: specs, suites, and where they come from."""
