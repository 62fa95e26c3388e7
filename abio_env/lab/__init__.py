"""One agent in a lab: the actions, the rules, the views and the Gymnasium envs."""
