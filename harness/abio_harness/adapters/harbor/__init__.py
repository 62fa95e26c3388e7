"""Harbor: a run written as a dataset, the lab inside each task, and a job read back."""
