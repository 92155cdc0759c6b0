"""What differs between two loads of a page without being a change. Rules decide whether to store, never what."""
