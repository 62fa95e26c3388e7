"""What an agent is asked. The tasks are in `builtin`; the rest is what a task is made with."""
