"""What the Flat and Graph views share: scaling, picks, and the wrappers as compiled code."""
