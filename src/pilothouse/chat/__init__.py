"""Chats, their history and the inbox of requests. It knows nothing of Codex."""
