"""Real gateways and real Codex in scratch folders. Only the model is scripted."""
