"""Slash commands, as someone might type them."""

from hypothesis import example
from hypothesis import strategies as st

from pilothouse.chat.commands import grammar, table
from tests.fuzz.mutation import fuzz, spliced, texts

NAMES = [command.name for command in table.COMMANDS]
WORDS = sorted(
    {w for c in table.COMMANDS for w in c.arguments.translate({91: 32, 93: 32, 124: 32}).split()}
)
ARGUMENTS = st.lists(
    st.tuples(st.sampled_from(' \n\u00a0="\u2014'), st.sampled_from(WORDS) | texts), max_size=4
).map(lambda pieces: "".join(map("".join, pieces)))
TYPED = st.builds(
    "{} {}".format,
    st.sampled_from(NAMES) | st.sampled_from(NAMES).flatmap(spliced),
    ARGUMENTS,
)


@fuzz(TYPED, share=2)
@example("/review --" + "x" * 9000)
def test_what_is_typed_is_a_message_a_command_or_a_short_complaint(typed):
    if (text := grammar.command_in(typed)) is None:
        return
    assert text[1:].startswith(grammar.possible_folder(text))
    if (found := table.find(text)) is None:
        assert len(str(table.unknown(text))) < 300
        return
    command, rest = found
    try:
        arguments = grammar.Usage(command.arguments).read(rest)
    except ValueError as error:
        complaint = str(error)
    else:
        assert all(word.strip() for word in (*arguments.words, *arguments.options.values()))
        assert all(f"--{name} " in command.arguments for name in arguments.options)
        return
    assert 0 < len(complaint) < 500
