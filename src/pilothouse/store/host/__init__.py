"""The tables of a machine that runs chats, be it the gateway's or a node."""
