"""`abio warm`."""


def command() -> None:
    """Compile everything now, as when building an image, so that no later run waits."""
    import gymnasium as gym
    import numpy as np

    from abio_baselines import AGENTS, AgentContext
    from abio_env.chemistry.generator import random_network
    from abio_env.chemistry.kernel import trajectory
    from abio_env.society import World
    from abio_env.tasks.registry import all_tasks
    from abio_env.theories import Protocol, fit

    # Every view of every version of every task, outside ones included.
    specs = [spec for spec in gym.registry.values() if spec.namespace == "abio"]
    for spec in specs:
        env = gym.make(spec, disable_env_checker=True)
        env.reset(seed=0)
        env.action_space.seed(0)
        env.step(env.action_space.sample())
    for env_id in ("abio/Diagnose-Flat-v0", "abio/Diagnose-Graph-v0"):
        envs = gym.make_vec(gym.spec(env_id), 2)
        envs.reset(seed=0)
        envs.reset(options={"reset_mask": np.array([True, False])})
        envs.step(envs.action_space.sample())
        envs.close()
    # The baselines have kernels of their own, and call the fitter's.
    for task in (task for task in all_tasks().values() if task.is_built_in):
        env = gym.make(gym.spec(task.env_id()), difficulty="easy", disable_env_checker=True)
        context = AgentContext(task.label, "typed", env.observation_space, env.action_space, 0)
        options = {"effort": 0.5} if task.name == "theorize" else {}
        agent, (observation, info) = AGENTS["reference"](context, **options), env.reset(seed=0)
        while "score" not in info:
            observation, *_, info = env.step(agent.act(observation, info))
        env.get_wrapper_attr("metrics")()
    fit("a -> ; k*a; k = 1", {"a": 1.0}, [(Protocol(turns=1), {"a": np.array([1.0, 0.5])})])
    trajectory(random_network(seed=0, species=3, reactions=3), np.ones(1))
    society = World(0)
    society.observe()
    society.step()
