"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

SpecArgument = Annotated[str, typer.Argument(help="A YAML file, or a bundled spec, suite or task.")]
TrialsOption = Annotated[int | None, typer.Option(help="In place of the spec's.")]
LimitOption = Annotated[float | None, typer.Option(help="In place of the spec's.")]
FitsOption = Annotated[
    int, typer.Option(min=0, help="On theorize, offer check and fit, with so many fits a trial.")
]
DialOption = Annotated[
    list[str] | None,
    typer.Option("--dial", metavar="NAME=VALUE", help="Set a dial; may be repeated."),
]
SeedOption = Annotated[
    str | None, typer.Option(help="A number, or `private` to draw 128 secret bits.")
]
SeedFromOption = Annotated[
    Path | None, typer.Option(metavar="RUN", help="Take the seed of another run's folder.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=1024, help="Trials at once.  [default: the cores, up to 8; 8 for models]"
    ),
]


def parse_dials(settings: list[str] | None) -> dict[str, Any]:
    """The values of `--dial name=value` options, read as they would be in a spec."""
    from abio_env.yaml_file import parse_yaml

    dials: dict[str, Any] = {}
    for setting in settings or []:
        name, equals, text = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not (name and equals):
            raise ValueError(f"--dial {setting}: write it as name=value")
        if name in dials:
            raise ValueError(f"--dial {name} is given twice")
        # A sentence or a path is taken as typed, even if it holds a colon or a hash.
        is_yaml = text.startswith(("[", "{", '"', "'")) or text.replace(".", "").isalnum()
        is_number = text.strip("+-.0123456789eE_") == ""
        dials[name] = parse_yaml(text, f"--dial {name}").data if is_yaml or is_number else text
    return dials
