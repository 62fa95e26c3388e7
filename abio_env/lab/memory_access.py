from abio_env.compiled.memory import copy_into, prefetch, zero

__all__ = ["copy_into", "prefetch", "zero"]
