"""One run in several processes. Workers fetch, hash, find links and write WARCs; the spider decides and logs."""
