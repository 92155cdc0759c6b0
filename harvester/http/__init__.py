"""HTTP/1.1 messages as bytes. The crawl and every reader share this one reading of them."""
