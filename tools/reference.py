"""Write docs/reference.md from the code's own help: `python -m tools.reference`. A test fails while it is stale."""

import argparse
import ast
import dataclasses
import inspect
import json
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from pydantic.fields import FieldInfo

import modeling_mimic
from modeling_mimic.cli import build_parser
from modeling_mimic.models.families import FAMILIES
from modeling_mimic.text import markdown_table
from modeling_mimic.training.runs.recipe import AnyObjective, Recipe

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
_OPENING = """# Reference

`python -m tools.reference` writes this page from the code's own help: [commands](#commands),
[recipe keys](#recipe-keys) and [Python](#python)."""


def reference() -> str:
    parts = [_OPENING, "## Commands", *_commands(build_parser(), "mimic-fer", {})]
    parts += [
        "## Recipe keys",
        *_recipe_keys(),
        "## Python",
        "Each name is imported from `modeling_mimic`.",
        *_python(),
    ]
    return "\n\n".join(parts) + "\n"


def _stated(help_text: str | None, owner: object) -> str:
    if not help_text:
        raise ValueError(f"{owner} has no help")
    return help_text


def _commands(parser: argparse.ArgumentParser, name: str, told: dict[str, str]) -> Iterator[str]:
    """A group of options that several commands share is listed with the first."""
    for branches in (action for action in parser._actions if isinstance(action, argparse._SubParsersAction)):
        for choice in branches._choices_actions:
            command, own_name = branches.choices[choice.dest], f"{name} {choice.dest}"
            about = _stated(choice.help, own_name).rstrip(".")
            yield f"### `{own_name}`\n\n{about[0].upper()}{about[1:]}."
            own, shared = command._action_groups[:2], command._action_groups[2:]
            yield from _options([action for group in own for action in group._group_actions], "Argument")
            for group in shared:
                if told.setdefault(str(group.title), own_name) == own_name:
                    yield from _options(group._group_actions, str(group.title).capitalize())
                else:
                    yield f"It also takes the options {group.title} of `{told[str(group.title)]}`."
            yield from _commands(command, own_name, told)


def _options(actions: list[argparse.Action], title: str) -> Iterator[str]:
    rows = []
    for action in actions:
        if not isinstance(action, argparse._HelpAction | argparse._SubParsersAction):
            value = "" if action.nargs == 0 else action.metavar or "|".join(action.choices or [action.dest.upper()])
            usage = " ".join([*action.option_strings, f"{value}{'...' * (action.nargs == '+')}"]).strip()
            needed = "Required: " * (action.required and bool(action.option_strings))
            rows.append([f"`{usage}`", needed + _stated(action.help, usage)])
    if rows:
        yield markdown_table([[title, "Meaning"], *rows])


def _recipe_keys() -> Iterator[str]:
    named = {"model": FAMILIES, "objective": get_args(AnyObjective)}
    for section, own in get_type_hints(Recipe).items():
        yield f"### `{section}`"
        for kind in named.get(section, [own]):
            if section in named:
                yield f"**`name: {get_args(get_type_hints(kind)['name'])[0]}`**. {_documentation(kind)}"
            if rows := [_key(kind, field) for field in dataclasses.fields(kind) if field.name != "name" or kind is own]:
                yield markdown_table([["Key", "Default", "Meaning"], *rows])


def _key(kind: type, field: dataclasses.Field[Any]) -> list[str]:
    default = (
        field.default.get_default(call_default_factory=True) if isinstance(field.default, FieldInfo) else field.default
    )
    hint = get_type_hints(kind)[field.name]
    choices = f" One of {', '.join(f'`{each}`' for each in get_args(hint))}." if get_origin(hint) is Literal else ""
    shown = "required" if default is dataclasses.MISSING else f"`{json.dumps(default)}`".replace('"', "")
    return [
        f"`{field.name}`",
        shown,
        _stated(_field_help(kind).get(field.name), f"{kind.__name__}.{field.name}") + choices,
    ]


def _field_help(kind: type) -> dict[str, str]:
    """Return the strings that stand under a class's fields, or under those of our classes above it."""
    found = {}
    for owner in (owner for owner in reversed(kind.__mro__) if owner.__module__.startswith("modeling_mimic")):
        [definition] = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
        for statement, following in pairwise(getattr(definition, "body", [])):
            if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
                found[ast.unparse(statement.target)] = ast.literal_eval(following.value)
    return found


def _python() -> Iterator[str]:
    for name in sorted(dir(modeling_mimic), key=str.casefold):
        thing = getattr(modeling_mimic, name)
        made_by_call = inspect.isfunction(thing) or ("__init__" in vars(thing) and not dataclasses.is_dataclass(thing))
        yield f"### `{name}`"
        if made_by_call:
            yield f"`{name}{_signature(thing.__init__ if inspect.isclass(thing) else thing)}`"
        yield _documentation(thing)
        if dataclasses.is_dataclass(thing) and inspect.isclass(thing):
            yield from _fields(thing)
        if inspect.isclass(thing) and (methods := list(_methods(thing))):
            yield "\n".join(methods)


def _fields(kind: Any) -> Iterator[str]:
    if hasattr(kind, "__pydantic_fields__"):
        yield "Its arguments are the [recipe keys](#recipe-keys) of the same name."
        return
    own = [field for field in dataclasses.fields(kind) if field.name in vars(kind).get("__annotations__", {})]
    helps = _field_help(kind)
    if rows := [[f"`{each.name}`", text] for each in own if (text := helps.get(each.name, each.metadata.get("help")))]:
        yield markdown_table([["Field", "Meaning"], *rows])


def _methods(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        function = getattr(member, "fget", getattr(member, "__func__", member))
        is_public = not name.startswith("_") or (name == "__call__" and not dataclasses.is_dataclass(kind))
        if (
            is_public
            and inspect.isfunction(function)
            and function.__doc__
            and name not in ("at", "groups", "with_pictures")
        ):
            shown = name if isinstance(member, property) else name.replace("__call__", "") + _signature(function)
            yield f"- `{shown}`: {' '.join(function.__doc__.split())}"


def _signature(function: Any) -> str:
    plain = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    return str(inspect.Signature([each for each in plain if each.name not in ("self", "cls")]))


def _documentation(thing: Any) -> str:
    text, _, arguments = inspect.cleandoc(_stated(vars(thing).get("__doc__") or thing.__doc__, thing)).partition(
        "Args:\n"
    )
    return text.strip() + "\n\n" * bool(arguments) + re.sub(r"(?m)^ +(\w+):", r"- `\1`:", arguments).strip()


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
