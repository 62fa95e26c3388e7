"""What a teacher needs of an episode in the Graph view. It holds nothing that is secret."""

from typing import NamedTuple

from abio_env.arrays import Flags, Integers
from abio_env.lab.graph.memory import Memory
from abio_env.lab.view import View
from abio_env.tasks.setup import Setup


class Sight(NamedTuple):
    """These are the env's own arrays, which its next step overwrites."""

    setup: Setup
    view: View  # the typed observation
    memory: Memory
    mask: Flags
    places: Integers  # for the brief alone: they put an imported model's equations in these slots
