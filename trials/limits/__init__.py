"""The limits of docs/limits.md, each tried at its edge and far past it."""
