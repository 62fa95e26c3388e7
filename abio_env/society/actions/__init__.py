"""What agents may do: the operations, how they are read, their rules and their effects."""
