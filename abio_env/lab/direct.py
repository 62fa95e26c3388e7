from abio_env.compiled import direct

__all__ = ["direct"]
