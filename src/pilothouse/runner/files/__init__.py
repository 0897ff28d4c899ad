"""What chats do to the files of their folders: recording, showing and undoing it."""
