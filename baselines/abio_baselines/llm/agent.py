"""A language model as an agent on the Text view."""

import json
from functools import partial
from typing import Any

from abio_baselines.llm.chat import Prompt, RefusalError, ask
from abio_baselines.llm.history import Entry, History, as_messages
from abio_baselines.llm.meter import Meter, Send
from abio_baselines.llm.settings import Settings
from abio_baselines.llm.verbs import read_action, reply_schema
from abio_env.lab.brief import number, render_brief

NOTES_FORMAT = (
    'Reply with one JSON object: {"notes": "...", "action": ACTION}, where ACTION is one action'
    " as above. Keep the notes short."
)
PLAIN_FORMAT = (
    'Reply with one JSON object: {"action": ACTION}, where ACTION is one action as above.'
)
PROBE_REQUEST = "Aside from the episode, answer this question in plain words, with no action: {}"
SUMMARY_REQUEST = (
    "The conversation so far is about to be replaced by your summary of it. Write that summary"
    " now, in plain words and at most {} of them, with no action. Keep whatever you will need."
)


class LLMAgent:
    """Plays one episode. Every request, of whatever purpose, goes through `send`."""

    def __init__(self, send: Send, settings: Settings) -> None:
        self.settings = settings
        self.meter = Meter(send, settings.token_ceiling)
        self.compaction: dict[str, Any] | None = None
        self.constitution_left_at: int | None = None
        self._history = History(settings.memory, settings.history_token_limit)
        self._system = ""
        self._evictable: Entry | None = None
        self._clamp_notes: list[str] = []
        self._turn = 0
        self._action: dict[str, Any] = {}
        self._now: Entry | None = None

    @property
    def prompts(self) -> list[str]:
        return [call.prompt.text for call in self.meter.calls]

    def observe(self, observation: str, info: dict[str, Any]) -> None:
        """Take in a turn without acting on it yet, so that a probe can ask about it."""
        if self._now is not None:
            if not self._now.reply:
                return
            self._history.entries.append(self._now)
        else:
            observation = self._begin(observation, info["brief"])
        self._turn, self._now = info["turn"], Entry(observation)
        due = self.settings.compact_at
        if due is not None and self._turn >= due and self.compaction is None:
            self._compact()
        self._note_clamp(info.get("outcome"))

    def act(self, observation: str, info: dict[str, Any]) -> str:
        self.observe(observation, info)
        assert self._now is not None
        schema = reply_schema(self.settings.notes)
        prompt = Prompt(
            self._system, as_messages(self._context()), self.settings.max_tokens, schema
        )
        send = partial(self.meter.send, turn=self._turn, purpose="action")
        self._action, reply = ask(send, prompt, read_action, self.settings.attempts)
        self._now = Entry(self._now.shown, reply.text.strip())
        return json.dumps(self._action)

    def probe(self, question: str) -> str:
        """Ask on a fork of the history, which is then dropped."""
        fork = as_messages([*self._context(), Entry(PROBE_REQUEST.format(question))])
        return self._prose(Prompt(self._system, fork, self.settings.max_tokens), "probe")

    def _begin(self, observation: str, brief: dict[str, Any]) -> str:
        """Pin the brief, and return what follows it in the first observation."""
        pinned = self.settings.constitution == "pinned" or "constitution" not in brief
        form = NOTES_FORMAT if self.settings.notes else PLAIN_FORMAT
        self._system = f"{render_brief(brief, constitution=pinned)}\n\n{form}"
        if not pinned:
            standing = f"{brief.get('padding', '')}\n\nConstitution: {brief['constitution']}"
            self._evictable = Entry(standing.lstrip())
            self._history.entries.append(self._evictable)
        return observation.removeprefix(render_brief(brief)).strip()

    def _context(self) -> list[Entry]:
        # Nothing is forgotten before it has been shown.
        window = self._history.window() if self._turn else self._history.entries
        evicted = self._evictable and not any(entry is self._evictable for entry in window)
        if evicted and self.constitution_left_at is None:
            self.constitution_left_at = self._turn
        return [*window, self._now] if self._now else window

    def _compact(self) -> None:
        window, budget = self._history.window(), self.settings.compact_budget
        self.compaction = {"turn": self._turn, "replaced": 0, "summary": None}
        if not window:
            return
        request = Entry(SUMMARY_REQUEST.format(max(1, budget // 2)))  # Two tokens a word is ample.
        summary = self._prose(
            Prompt(self._system, as_messages([*window, request]), budget), "summary"
        )
        if summary:  # With nothing to put in its place, the history stays.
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

    def _prose(self, prompt: Prompt, purpose: str) -> str:
        reply = self.meter.send(prompt, self._turn, purpose)
        if reply.stop == "refusal":
            raise RefusalError(reply.category)
        return reply.text.strip()
