"""The tools for agents: written once, and reached by a chat, by the wire and over MCP."""
