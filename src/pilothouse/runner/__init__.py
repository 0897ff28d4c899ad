"""One machine's chats: their branches, runs, queues and requests."""
