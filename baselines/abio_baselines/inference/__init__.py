"""What the reference agents infer with: posteriors, experimental design and structure search."""
