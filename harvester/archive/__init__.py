"""The archive folder: WARC files, the log and its commit, and the index derived from them."""
