"""The commands that move a chat to another thread."""

from pilothouse.chat.commands.call import Answer, Arguments, Call
from pilothouse.chat.commands.reports import host_named
from pilothouse.errors import Reason, RefusedError
from pilothouse.protocol.chat import in_words
from pilothouse.protocol.methods.operations import Branch, Rebind, Release


async def reset(call: Call, arguments: Arguments) -> Answer:
    return await _move(call, Rebind(chat_key=call.key, clear_history=True))


async def detach(call: Call, arguments: Arguments) -> Answer:
    return await _move(call, Rebind(chat_key=call.key))


async def bind(call: Call, arguments: Arguments) -> Answer:
    cwd, model = arguments.options.get("cwd"), arguments.options.get("model")
    return await _move(
        call, Rebind(chat_key=call.key, thread=arguments.first, cwd=cwd, model=model)
    )


async def resume(call: Call, arguments: Arguments) -> Answer:
    if "machine" not in arguments.options:
        if "provider" in arguments.options:
            raise RefusedError(
                Reason.BAD_PARAMS, "A resumed session keeps its provider. Leave `--provider` out."
            )
        return await _move(call, Rebind(chat_key=call.key, thread=arguments.first))
    # To resume a thread of the catalog would make us its second writer.
    name, fragment = arguments.options["machine"], arguments.words[0].lower()
    if not call.hosts.named(name):
        raise RefusedError(
            Reason.HOST_READ_ONLY,
            f"No machine that allows control is named {name[:80]!r}. See `pilothouse nodes list`.",
        )
    host = host_named(call, name)
    call.hosts.runner(host.host_id)  # A read-only host is refused before it is searched.
    match await host.resolve(fragment):
        case [thread_id]:
            branch = Branch(
                host_id=host.host_id,
                thread_id=thread_id,
                provider=arguments.options.get("provider"),
            )
            key = (await call.control.perform(call.sender, branch)).session_key
            return Answer(f"That session goes on as a branch on {host.label}: {key}.", key)
        case []:
            raise RefusedError(Reason.NOT_FOUND, "There is no such session. See `/codex sessions`.")
    raise RefusedError(Reason.AMBIGUOUS_ID, "More than one session matches. Give more of its id.")


async def release(call: Call, arguments: Arguments) -> Answer:
    released = await call.perform(Release(chat_key=call.key))
    cost = f" That ended {in_words(released.ended)}." if released.ended else ""
    return Answer(
        f"The session is handed back.{cost} On {released.host_label}, run:\n{released.command}"
    )


async def _move(call: Call, change: Rebind) -> Answer:
    await call.perform(change)
    chat, left = await call.chat_now(), call.chat.thread_id
    arrived = (
        f"This chat is on the Codex session {chat.thread_id}, in {chat.cwd}."
        if chat.thread_id
        else f"Your next message starts a new Codex session, in {chat.cwd}."
    )
    return Answer(f"{arrived} To go back: /codex resume {left}" if left else arrived)
