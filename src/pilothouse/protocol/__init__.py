"""The wire's frames, scopes and shapes. Nothing here does I/O."""
