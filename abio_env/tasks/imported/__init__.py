"""How tasks are posed on a published model, when the dial `sbml` names its file."""
