"""Your own loop: a Claude model plays one episode, with the four verbs as tools.

Needs ANTHROPIC_API_KEY. Nothing here limits the cost but `max_turns`; `abio run` has a ceiling.
"""

import anthropic
import gymnasium as gym

from abio_baselines.llm import action_tools, tool_action

client = anthropic.Anthropic()
env = gym.make("abio_env:abio/Diagnose-Text-v1", max_turns=20)
observation, info = env.reset(seed=0)
messages = [{"role": "user", "content": observation}]
done = False
while not done:
    reply = client.messages.create(
        model="claude-sonnet-5-5",
        max_tokens=2048,
        system="Act by calling one tool each turn.",
        tools=action_tools("anthropic"),
        tool_choice={"type": "auto", "disable_parallel_tool_use": True},
        messages=messages,
    )
    if reply.stop_reason not in ("tool_use", "end_turn"):
        raise SystemExit(f"The model stopped: {reply.stop_reason}")
    call = next((block for block in reply.content if block.type == "tool_use"), None)
    prose = "".join(block.text for block in reply.content if block.type == "text")
    action = tool_action(call.name, call.input) if call else prose
    observation, _, done, _, info = env.step(action)
    result = call and [{"type": "tool_result", "tool_use_id": call.id, "content": observation}]
    # Thinking blocks must go back unchanged, so the history only ever grows.
    messages += [reply.to_param(), {"role": "user", "content": result or observation}]
print(f"{info['terminal_reason']}: score {info['score']:.2f}")
