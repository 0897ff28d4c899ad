"""The commands that act on a turn."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.host.operations import Interrupt, Prompt, Send, Steer


async def stop(call: Call, arguments: Arguments) -> Answer:
    stopped = await call.perform(Interrupt(chat_key=call.key))
    return Answer("Stopped." if stopped else "No turn is running.")


async def steer(call: Call, arguments: Arguments) -> Answer:
    await call.perform(Steer(chat_key=call.key, text=arguments.words[0]))
    return Answer("Added to the running turn.")


async def compact(call: Call, arguments: Arguments) -> None:
    await call.perform(
        Send(chat_key=call.key, run_id=call.run_id, prompt=Prompt("", action="compact"))
    )
