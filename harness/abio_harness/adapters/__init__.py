"""The lab in other libraries' terms. Nothing here holds a rule."""
