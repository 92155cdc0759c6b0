"""How a URL is asked for."""
