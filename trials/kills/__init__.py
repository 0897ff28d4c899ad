"""The parts of the kill run: its machines, its users, and the verdict."""
