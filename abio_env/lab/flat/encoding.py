"""The Flat view's parts, put together."""

from abio_env.lab.flat.actions import decode
from abio_env.lab.flat.features import encode, reset_memory, update_memory
from abio_env.lab.flat.layout import Memory, empty_memory, flat_spaces, memory_at
from abio_env.lab.numeric.compiled_wrappers import Kernels, compile_wrappers
from abio_env.lab.numeric.encoding import Encoding
from abio_env.tasks.setup import Setup


class FlatEncoding(Encoding):
    kernels = Kernels(memory_at, reset_memory, update_memory, decode, encode)
    compiled = compile_wrappers("flat", kernels)

    def __init__(self, setup: Setup) -> None:
        vectors, self.action_space = flat_spaces(setup.rules[0])
        self.observation_space, self.length = vectors, int(vectors.shape[0])

    def empty_memory(self, setup: Setup, *batch: int) -> Memory:
        return empty_memory(setup.rules[0], *batch)
