"""What a command is told in `ABIO_PROMPT`."""

from abio_harness.config.spec import CommandSpec, GatewaySpec, Spec

LAB = """\
You have one episode in a simulated lab. Read its brief, do the experiments that you need, and \
commit an answer. Nobody will reply to you, so keep going until the lab says that the episode has \
ended. If you stop before that, you score 0.

In a shell:
- `lab brief` prints the task, its rules and the first readings.
- `lab act JSON` plays one action as the brief shows it, or a list of them in order. Without JSON, \
it reads standard input.
- `lab look` prints the brief and all that has happened, and takes no turn.
{fit}
The same lab is an MCP server at $ABIO_URL, with the bearer token $ABIO_TOKEN. If you have its \
tools, `next_episode` gives the brief. `python` has NumPy and SciPy."""
_FIT = "- `lab check < FILE` and `lab fit < FILE` check and fit a theory, and take no turn.\n"
_UNITS = {
    "seconds": "{:g} seconds",
    "cpu_seconds": "{:g} seconds of CPU time",
    "cost_usd": "${:g} of requests to the model",
    "memory_mb": "{} MB of memory",
    "disk_mb": "{} MB of files",
    "processes": "{} processes and threads at once",
}


def limits_of(spec: Spec, agent: CommandSpec) -> dict[str, float]:
    limits = agent.sandbox.model_dump() | {
        "seconds": spec.trial_timeout,
        "cpu_seconds": spec.trial_cpu_seconds,
        "cost_usd": isinstance(agent, GatewaySpec) and spec.trial_cost_usd,
    }
    return {name: limit for name in _UNITS if (limit := limits[name])}


def prompt_for(agent: CommandSpec, limits: dict[str, float], fits: bool) -> str:
    reach = "There is no network."
    if isinstance(agent, GatewaySpec):
        address = "ANTHROPIC_BASE_URL" if agent.provider == "anthropic" else "OPENAI_BASE_URL"
        reach += (
            f" The model {agent.model_name} answers at ${address}, with at most"
            f" {agent.max_tokens:,} tokens in a reply."
        )
    amounts = ", ".join(_UNITS[name].format(limit) for name, limit in limits.items())
    return (
        f"{LAB.format(fit=_FIT * fits)} {reach}\n\nAll of your processes share these limits:"
        f" {amounts}. If you reach one before the episode ends, you score 0."
    )
