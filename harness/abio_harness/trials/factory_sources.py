"""Hashes of the code behind a factory, by which a run knows that its agent is still the same."""

import ast
import hashlib
import importlib.util
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from abio_harness.config.spec import AgentSpec
from abio_harness.trials.agents import import_factory

Sources = dict[str, str]  # a SHA-256 for each module, or each of a command's files, by its name

# An upgrade of these does not make another agent.
_OUR_PACKAGES = ("abio_env", "abio_wrappers", "abio_baselines", "abio_harness")


def sources_of(target: str, home: Path) -> Sources:
    """The factory's module, and all of the user's own that it imports, directly or not.

    Those are the modules beside it, beside the spec or in the working folder. An installed
    factory's own are those of its package.
    """
    folders = [home, Path.cwd()]
    module = import_factory(target, home).module
    if not (file := getattr(sys.modules[module], "__file__", None)):
        return {}
    root = Path(file).parents[module.count(".") + (Path(file).stem == "__init__")]
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    sources: Sources = {}
    pending, seen = {module}, set[str]()
    while pending:
        seen.add(name := pending.pop())
        package = name.partition(".")[0]
        if package in _OUR_PACKAGES or (installed and package != module.partition(".")[0]):
            continue
        if path := Path(file) if name == module else _file_of(name, [root, *folders]):
            code = path.read_bytes()
            # A checkout on another system changes line ends, and nothing else.
            sources[name] = hashlib.sha256(code.replace(b"\r\n", b"\n")).hexdigest()
            parent = name if path.stem == "__init__" else name.rpartition(".")[0]
            pending |= {parent, name.rpartition(".")[0], *_imports(code, parent)} - {""} - seen
    return dict(sorted(sources.items()))


def edited_modules(before: Sources, now: Sources) -> list[str]:
    """The modules whose hashes differ. One that is added or dropped shows in its importer's."""
    return [name for name, digest in before.items() if now.get(name, digest) != digest]


def refuse_edits(agent: AgentSpec, before: Sources, now: Sources) -> None:
    if edited := edited_modules(before, now):
        raise ValueError(
            f"the source of {agent.name} changed during the run"
            f" ({', '.join(edited)}): restore it to resume"
        )


def files_named(value: object, home: Path) -> dict[str, Path]:
    """Each text in a factory's kwargs that names a file, in the working folder or by the spec."""
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return {name: path for part in parts for name, path in files_named(part, home).items()}
    if isinstance(value, str):
        for folder in (Path.cwd(), home):
            # Unlike Path's, these take a whole prompt for no file, and do not raise.
            if os.path.isfile(path := folder / os.path.expanduser(value)):  # noqa: PTH111, PTH113
                return {value: path}
    return {}


def _file_of(module: str, folders: list[Path]) -> Path | None:
    places = (folder.joinpath(*module.split(".")) for folder in folders)
    files = (file for place in places for file in (place / "__init__.py", place.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def _imports(code: bytes, package: str) -> Iterator[str]:
    """Every name that may be a module which this code imports, in a function or at the top."""
    with suppress(SyntaxError, ValueError):  # a compiled module, or one that is never reached
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    relative = "." * node.level + (node.module or "")
                    yield (base := importlib.util.resolve_name(relative, package))
                    yield from (f"{base}.{alias.name}" for alias in node.names if alias.name != "*")
