"""Episodes as arrays: how a batch is allocated, and how each world in it is drafted."""
