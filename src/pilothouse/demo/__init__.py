"""A scripted model and scratch Codex homes. The demo, tests and benchmarks share them."""
