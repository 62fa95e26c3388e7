"""An agent's actions: the four verbs, their JSON form, and their translation into moves."""
