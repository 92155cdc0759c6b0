"""Collections that stand alone, for other tools and other archives."""
