"""What the trial of the real Claude Code needs: a scripted model, and its terminal."""
