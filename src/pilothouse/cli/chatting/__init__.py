"""The commands that make chats and talk in them."""
