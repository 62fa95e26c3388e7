"""The kinds of answer. Each is one object, and the lab asks it whatever depends on the kind."""
