"""The society's versions, side by side. Each keeps its worlds, its texts and its traces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Version:
    """A change to what a seed gives, shows or scores is a new row of VERSIONS, never an edit."""

    env_id: str
    engine: int  # named by every digest and every trace's header
    route_steps: int | None = None  # unless the scenario sets it; None draws sparse routes
    keeps_histories: bool = False  # of what each installation of a program achieved
    guides: bool = False  # the text shows the way, explains refusals and repeats no record


VERSIONS = (
    Version("abio/Society-v0", engine=1),
    Version("abio/Society-v1", engine=2, route_steps=2, keeps_histories=True, guides=True),
)
