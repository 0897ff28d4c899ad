"""Each command's help, as Markdown."""

import inspect

import click

from docs.reference.writing import prose, table
from pilothouse.cli.serve import pilothouse

_IN_THE_USAGE = ("--config FILE", "--json")
_OF_THE_GATEWAY = ("--url URL", "--token TOKEN", "--timeout MS", "--expect-final")


def commands(*names):
    """Describe these commands, and all that are under them."""
    root = click.Context(pilothouse, info_name="pilothouse")
    return "\n".join(part for name in names for part in _described(root, name))


def _described(parent, name):
    command = parent.command.get_command(parent, name)
    if command.hidden:
        return
    context = click.Context(command, parent, name)
    path = f"{_path(parent)} {name}"
    options = {_flag(each, context): each for each in command.params if _is_option(each)}
    # `node run` has a `--url` of its own, which differs.
    shared = _IN_THE_USAGE + _OF_THE_GATEWAY * ("--expect-final" in options)
    words = [word for word in command.collect_usage_pieces(context) if word != "[OPTIONS]"]
    words += [f"[{flag}]" for flag in _IN_THE_USAGE if flag in options]

    yield f"### {path}\n"
    if words and words[0] != "COMMAND [ARGS]...":
        yield f"`{' '.join([path, *words])}`\n"
    yield from map(_paragraph, inspect.cleandoc(command.help).split("\n\n"))
    if rows := [(f"`{flag}`", _meaning(options[flag])) for flag in options if flag not in shared]:
        yield table(("Option", "Meaning"), rows)
    for inner in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _described(context, inner)


def _path(context):
    return f"{_path(context.parent)} {context.info_name}" if context.parent else context.info_name


def _is_option(parameter):
    return isinstance(parameter, click.Option) and not parameter.hidden


def _paragraph(text):
    is_laid_out = text.startswith("\b")
    return f"```text{text[1:]}\n```\n" if is_laid_out else f"{prose(text)}\n"


def _flag(option, context):
    return option.get_help_record(context)[0].replace("INTEGER RANGE", "N")


def _meaning(option):
    sentences = [prose(option.help.replace("\b", ""))]
    if most := getattr(option.type, "max", None):
        sentences.append(f"It takes {option.type.min} to {most:,}.")
    if option.required:
        sentences.append("It is required.")
    return " ".join(sentences)
