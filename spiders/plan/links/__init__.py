"""Which of the URLs that captures name become known."""
