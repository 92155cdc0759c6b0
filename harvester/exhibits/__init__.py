"""Exhibits: a page, a change or a phrase's period as one ZIP that a stranger can read and check."""
