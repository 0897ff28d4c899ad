"""The commands that act on a turn."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.host.interfaces import Prompt


async def stop(call: Call, arguments: Arguments) -> Answer:
    stopped = await call.runner.interrupt(call.chat.key, None)
    return Answer("Stopped." if stopped else "No turn is running.")


async def steer(call: Call, arguments: Arguments) -> Answer:
    await call.runner.steer(call.chat.key, arguments.words[0], None)
    return Answer("Added to the running turn.")


async def compact(call: Call, arguments: Arguments) -> None:
    await call.runner.send(call.chat.key, call.run_id, Prompt("", action="compact"))
