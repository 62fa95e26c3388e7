"""The lab's rules over arrays of episodes. `play` applies a move, advances and observes."""
