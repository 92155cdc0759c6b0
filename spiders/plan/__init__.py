"""What to ask for next, as decisions that need no network and no run."""
