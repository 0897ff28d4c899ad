"""The command that shows a chat's changes."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.protocol.methods.changes import GetDiff, ListChanges
from pilothouse.text import revealed, with_plain_endings

_MOST_LINES = 200


async def diff(call: Call, arguments: Arguments) -> Answer:
    if path := arguments.first:
        found = await call.perform(GetDiff(path.strip(), chat_key=call.key))
        lines, last_words = [found.file.described, *(line.unified for line in found.lines)], []
    else:
        changes = await call.perform(ListChanges(chat_key=call.key))
        lines = [file.described for file in changes.files] or ["This chat has changed no file."]
        last_words = changes.caveats
    if len(lines) > _MOST_LINES:
        last_words.insert(
            0, "The rest is under Changes in the page, and in `pilothouse chats diff`."
        )
    text = revealed(with_plain_endings("\n".join(lines[:_MOST_LINES])))
    return Answer("\n".join([text, *last_words]))
