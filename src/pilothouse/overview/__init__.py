"""One list of the sessions and chats of all hosts."""
