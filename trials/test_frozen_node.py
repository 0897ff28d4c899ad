"""A node that stops without closing its link. Only a timeout tells, so this takes half a minute."""

import signal

from tests.kit.terminal import in_terminal


async def test_a_terminal_asks_again_until_a_frozen_node_has_the_answer(gateway, client, new_node):
    node = new_node()
    source = node.store("The source")
    await node.join(gateway, client, control=True)
    key = await client.continue_thread(source.id, host_id=node.host_id)
    async with in_terminal(gateway, "chat", key) as terminal:
        await terminal.expect("Server >")
        terminal.type("!approve true\r")
        await terminal.expect("Allow?")

        node.process.send_signal(signal.SIGSTOP)
        try:
            terminal.type("y\r")
            await terminal.expect("may have")
            await terminal.expect("Allow?")
            assert [each.unconfirmed for each in await client.list_approvals()] == [True]
        finally:
            node.process.send_signal(signal.SIGCONT)
