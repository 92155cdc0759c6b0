"""Keeping less: which states stay, what they need, and the run that removes the rest."""
