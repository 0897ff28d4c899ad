"""What the trial of an upgrade is made of."""
