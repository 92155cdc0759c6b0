"""The site as of a time, as a folder that browses offline."""
