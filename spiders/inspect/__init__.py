"""What an answer shows of the URL that gave it."""
