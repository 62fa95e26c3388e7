"""Small tools that the whole harness uses."""
