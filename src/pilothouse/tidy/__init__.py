"""What takes the disk on all hosts, and archiving or restoring many sessions together."""
