"""Long runs that stay out of CI: kills, fuzzing and limits. `make trials` runs them."""
