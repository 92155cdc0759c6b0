"""Is this answer the page? Not-found pages, block pages, noise, and second loads."""
