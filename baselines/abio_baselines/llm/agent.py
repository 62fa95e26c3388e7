"""A language model as an agent on the Text view."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from abio_baselines.llm import fit_tool
from abio_baselines.llm.chat import (
    ContextOverflowError,
    MalformedError,
    Parsed,
    Prompt,
    RefusalError,
    Reply,
    ask,
)
from abio_baselines.llm.fit_tool import RunTheory
from abio_baselines.llm.history import Entry, History, as_messages, newer_half
from abio_baselines.llm.meter import Meter, Send
from abio_baselines.llm.python_tool import PythonTool, RunCode
from abio_baselines.llm.settings import Settings
from abio_baselines.llm.verbs import Decision, read_reply, reply_schema
from abio_env.lab.actions.verbs import stops_a_list
from abio_env.lab.text.brief import number
from abio_env.lab.text.brief_text import render_brief

# Asking for reasoning in the reply draws Anthropic's `reasoning_extraction` refusal.
NOTES_FORMAT = (
    'Reply with one JSON object: {"notes": "...", "action": ACTION}, where ACTION is one action'
    " as above. The notes are your lab notebook, for results and plans."
)
PLAIN_FORMAT = (
    'Reply with one JSON object: {"action": ACTION}, where ACTION is one action as above.'
)
SEVERAL_ACTIONS = (
    "ACTION may also be a list of actions. They are played in order, each on its own turn, until"
    " one is rejected, and then you see all that happened."
)
PROBE_REQUEST = "Aside from the episode, answer this question in plain words, with no action: {}"
HISTORY_CUT = "Earlier turns no longer fit in your context, and are left out."
SUMMARY_REQUEST = (
    "The conversation so far is about to be replaced by your summary of it. Write that summary"
    " now, in plain words and at most {} of them, with no action. Keep whatever you will need."
)


class LLMAgent:
    """Plays one episode. Every request, of whatever purpose, goes through `send`."""

    def __init__(
        self,
        send: Send,
        settings: Settings,
        run_code: RunCode | None = None,
        run_theory: RunTheory | None = None,
    ) -> None:
        self.settings = settings
        self.meter = Meter(send, settings.token_ceiling)
        self.python = PythonTool(run_code, settings.sandbox) if run_code else None
        self.fitter = fit_tool.FitTool(run_theory) if run_theory else None
        self._tools = ("python",) * bool(run_code) + fit_tool.NAMES * bool(run_theory)
        self.compaction: dict[str, Any] | None = None
        self.constitution_left_at: int | None = None
        self.history_cut_at: list[int] = []  # the turns on which the context was full
        self._history = History(settings.memory, settings.history_token_limit)
        self._system = ""
        self._team: dict[str, Any] | None = None
        self._schema: dict[str, Any] = {}
        self._evictable: Entry | None = None
        self._clamp_notes: list[str] = []
        self._turn = 0
        self._action: dict[str, Any] = {}
        self._planned: list[dict[str, Any]] = []  # the last reply's actions that are still to play
        self._computed: list[Entry] = []  # this turn's exchanges with tools
        self._now: Entry | None = None
        self._awaits_result = False

    @property
    def prompts(self) -> list[str]:
        return [call.prompt.text for call in self.meter.calls]

    def observe(self, observation: str, info: dict[str, Any]) -> None:
        """Take in a turn without acting on it yet, so that a probe can ask about it."""
        if self._now is None:
            observation = self._begin(observation, info["brief"])
        elif not self._awaits_result:
            return
        if self.python:
            self.python.see(observation, info, self._action)
        if self._planned and stops_a_list(info):
            observation += f"\nThe rest of your list, {len(self._planned)} more, was not played."
            self._planned = []
        if self._now and self._now.reply:
            self._history.entries += [*self._computed, self._now]
        elif self._now:  # The model has yet to see the turns before this one.
            observation = f"{self._now.shown}\n\n{observation}"
        self._turn, self._now = info["turn"], Entry(observation)
        self._computed, self._awaits_result = [], False
        due = self.settings.compact_at
        if due is not None and self._turn >= due and self.compaction is None:
            self._compact()
        self._note_clamp(info.get("outcome"))

    def act(self, observation: str, info: dict[str, Any]) -> str:
        self.observe(observation, info)
        while not self._planned:
            self._decide()
        self._action, self._awaits_result = self._planned.pop(0), True
        return json.dumps(self._action)

    def probe(self, question: str) -> str:
        """Ask on a fork of the history, which is then dropped."""

        def ask_after(entries: list[Entry]) -> Reply:
            prompt = self._prompt([*entries, *now, Entry(PROBE_REQUEST.format(question))])
            return self.meter.send(prompt, self._turn, "probe")

        now = [self._now] if self._now else []
        reply, _ = _within_context(ask_after, self._remembered())
        if reply.stop == "refusal":
            raise RefusalError(reply.category, reply.explanation)
        return reply.text.strip()

    def _decide(self) -> None:
        """Get one usable reply, and plan its actions or call its tool."""
        assert self._now is not None
        now, remembered = self._now, self._remembered()

        def ask_after(entries: list[Entry]) -> tuple[Decision, Reply]:
            return self._ask(self._prompt([*entries, now], self._schema), self._read, "action")

        (decision, reply), kept = _within_context(ask_after, remembered)
        if kept is not remembered:
            self._history.entries, self._computed = kept, []
            self.history_cut_at.append(self._turn)
            self._remembered()  # The constitution may have gone.
        self._now = Entry(now.shown, reply.text.strip(), reply.reasoning)
        self._planned = list(decision.actions)
        if decision.tool:
            self._computed.append(self._now)
            self._now = Entry(self._call(decision, self.meter.calls[-1].label))

    def _call(self, decision: Decision, label: str) -> str:
        if self.python and decision.tool == "python":
            return self.python.run(decision.text, label)
        assert self.fitter is not None
        return self.fitter.run(decision.tool, decision.text, self._turn, label)

    def _prompt(
        self, entries: list[Entry], schema: dict[str, Any] | None = None, extra_tokens: int = 0
    ) -> Prompt:
        max_tokens = self.settings.max_tokens + extra_tokens
        return Prompt(self._system, as_messages(entries), max_tokens, schema)

    def _ask(
        self, prompt: Prompt, parse: Callable[[str], Parsed], purpose: str
    ) -> tuple[Parsed, Reply]:
        send = partial(self.meter.send, turn=self._turn, purpose=purpose)
        return ask(send, prompt, parse, self.settings.attempts, self.settings.most_tokens)

    def _read(self, reply: str) -> Decision:
        decision = read_reply(reply, self._tools, team=self._team is not None)
        if self.python and decision.tool == "python" and not self.python.calls_left:
            raise ValueError("no Python calls are left, so it must hold an action")
        if self.fitter and decision.tool in fit_tool.NAMES and not self.fitter.calls_left:
            raise ValueError("no calls of fit or check are left, so it must hold an action")
        return decision

    def _begin(self, observation: str, brief: dict[str, Any]) -> str:
        """Pin the brief, and return what follows it in the first observation."""
        pinned = self.settings.constitution == "pinned" or "constitution" not in brief
        form = NOTES_FORMAT if self.settings.notes else PLAIN_FORMAT
        parts = [
            self.settings.system.strip(),
            render_brief(brief, constitution=pinned),
            f"{form} {SEVERAL_ACTIONS}",
            self.python.instructions if self.python else "",
            fit_tool.INSTRUCTIONS if self.fitter else "",
        ]
        self._system = "\n\n".join(filter(None, parts))
        self._team = brief.get("team")
        self.meter.prefix = f"{self._team['member']}:" if self._team else ""
        self._schema = reply_schema(self.settings.notes, self._tools, "modes" in brief, self._team)
        if not pinned:
            standing = f"{brief.get('padding', '')}\n\nConstitution: {brief['constitution']}"
            self._evictable = Entry(standing.lstrip())
            self._history.entries.append(self._evictable)
        return observation.removeprefix(render_brief(brief)).strip()

    def _remembered(self) -> list[Entry]:
        """The exchanges that the next prompt holds before its last message."""
        # Nothing is forgotten before it has been shown.
        window = self._history.window() if self._turn else self._history.entries
        evicted = self._evictable and not any(entry is self._evictable for entry in window)
        if evicted and self.constitution_left_at is None:
            self.constitution_left_at = self._turn
        return [*window, *self._computed]

    def _compact(self) -> None:
        window, budget = self._history.window(), self.settings.compact_budget
        self.compaction = {"turn": self._turn, "replaced": 0, "summary": None}
        if not window:
            return
        request = Entry(SUMMARY_REQUEST.format(max(1, budget // 2)))  # Two tokens a word is ample.

        def read(summary: str) -> str:
            if len(summary.split()) > budget:
                raise ValueError("it was too long")
            return summary.strip()

        def ask_after(entries: list[Entry]) -> str:
            # The budget is on top of max_tokens, which leaves the model room to think.
            prompt = self._prompt([*entries, request], extra_tokens=budget)
            return self._ask(prompt, read, "summary")[0]

        summary = ""
        with suppress(MalformedError, ContextOverflowError):
            summary, _ = _within_context(ask_after, window)
        if summary:  # With no whole summary to put in its place, the history stays.
            self.compaction |= {"replaced": len(window), "summary": summary}
            kept = [f"Your summary of the turns so far:\n{summary}", *self._clamp_notes]
            self._history.entries = [Entry("\n".join(kept))]

    def _note_clamp(self, outcome: dict[str, Any] | None) -> None:
        """A summary may keep the value that was asked for, so the true one is kept beside it."""
        lever = self._action.get("lever")
        if lever and outcome and outcome["accepted"] and outcome["applied"] != outcome["requested"]:
            self._clamp_notes.append(
                f"Note: you asked for {lever} = {number(outcome['requested'])},"
                f" which was clamped to {number(outcome['applied'])}."
            )


def _within_context(
    ask_after: Callable[[list[Entry]], Parsed], entries: list[Entry]
) -> tuple[Parsed, list[Entry]]:
    """Ask, dropping the older half of `entries` until the rest fit. Return those too."""
    shown = entries
    while True:
        try:
            return ask_after(shown), shown
        except ContextOverflowError:
            if not entries:
                raise
            entries = newer_half(entries)
            shown = [Entry(HISTORY_CUT), *entries]
