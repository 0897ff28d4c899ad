"""Making a branch on another machine, of the operations that each end has."""
