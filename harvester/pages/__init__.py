"""What held pages say of themselves and of each other. The log keeps none of it, so an erasure removes it."""
