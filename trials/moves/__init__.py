"""The parts of the trial of moves: its machines, and the faults that they meet."""
