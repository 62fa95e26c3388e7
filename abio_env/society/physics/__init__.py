"""What happens by itself: the land, its fields, the recipes' chemistry and the artifacts."""
