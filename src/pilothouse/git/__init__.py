"""All that we ask of Git. It runs outside any sandbox, on folders that a turn can write."""
