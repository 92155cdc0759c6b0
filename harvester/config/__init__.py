"""The settings of a harvest, and the file that keeps them."""
