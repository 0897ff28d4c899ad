"""The one reader of rollouts, the files in which Codex keeps threads. It never writes."""
