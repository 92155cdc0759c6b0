"""Whether to ask for a URL, and whether its answer is a change."""
