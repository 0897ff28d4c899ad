"""All that knows an agent's program or files, behind `Home` and `TurnDriver`."""
