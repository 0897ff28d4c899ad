"""The commands that act on a turn."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import Prompt, in_words
from pilothouse.protocol.methods.operations import (
    EditQueued,
    Interrupt,
    ListBackground,
    ListQueued,
    ResumeQueue,
    Send,
    Steer,
    StopBackground,
)
from pilothouse.text import one_line


async def stop(call: Call, arguments: Arguments) -> Answer:
    stopped = await call.perform(Interrupt(chat_key=call.key))
    return Answer("Stopped." if stopped else "No turn is running.")


async def steer(call: Call, arguments: Arguments) -> Answer:
    await call.perform(Steer(chat_key=call.key, text=arguments.words[0], images=call.images))
    return Answer("The running turn takes it at its next step.")


async def compact(call: Call, arguments: Arguments) -> None:
    await call.perform(
        Send(chat_key=call.key, run_id=call.run_id, prompt=Prompt("", action="compact"))
    )


async def review(call: Call, arguments: Arguments) -> None:
    base, commit = arguments.options.get("base"), arguments.options.get("commit")
    if base and commit:
        raise RefusedError(Reason.BAD_PARAMS, "Give --base or --commit, not both.")
    prompt = Prompt("", action="review", base=base, commit=commit)
    await call.perform(Send(chat_key=call.key, run_id=call.run_id, prompt=prompt))


async def background(call: Call, arguments: Arguments) -> Answer:
    alive = await call.perform(ListBackground(chat_key=call.key))
    if arguments.first != "stop":
        lines = [f"{n}. {in_words([work])}" for n, work in enumerate(alive, start=1)]
        return Answer("\n".join(lines) or "Nothing runs in the background.")
    which = "".join(arguments.words[1:]).lower()
    chosen = [work for n, work in enumerate(alive, start=1) if which in ("all", str(n))]
    if not (chosen or which == "all"):
        raise RefusedError(Reason.BAD_PARAMS, "Add `all`, or a number that `/background` shows.")
    while left := [work for work in alive if which == "all" or work in chosen]:
        # A sub-agent's commands show only once it has stopped.
        alive = await call.perform(StopBackground(left[0].id, chat_key=call.key))
    return Answer(f"Stopped {in_words(chosen) or 'nothing, since nothing runs in the background'}.")


async def queue(call: Call, arguments: Arguments) -> Answer:
    if arguments.first == "resume":
        await call.perform(ResumeQueue(chat_key=call.key))
        return Answer("The queue goes on." if call.chat.queued else "Nothing is queued.")
    queued = await call.perform(ListQueued(chat_key=call.key))
    if arguments.first == "clear":
        queued = [each for each in queued if not each.steering]
        for each in queued:
            await call.perform(EditQueued(chat_key=call.key, run_id=each.run_id))
        removed = [f"Removed {len(queued)} queued message(s)."]
        return Answer("\n\n".join(removed + [each.message for each in queued]))
    lines = [f"{n}. {one_line(each.message[:200])}" for n, each in enumerate(queued, start=1)]
    lines += ["It is paused. Send `/queue resume` to go on."] * call.chat.queue_paused
    return Answer("\n".join(lines) or "Nothing is queued.")
