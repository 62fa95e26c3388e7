"""`abio warm`"""


def command() -> None:
    """Compile everything now, as when building an image, so that no later run waits."""
    import gymnasium as gym

    from abio_env.society import World
    from abio_env.tasks.registry import all_tasks

    for task in all_tasks().values():
        env = gym.make(task.env_id("flat"))
        env.reset(seed=0)
        env.step(0)
    envs = gym.make_vec(task.env_id("flat"), 2)
    envs.reset(seed=0)
    envs.step(envs.action_space.sample())
    society = World(0)
    society.observe()
    society.step()
