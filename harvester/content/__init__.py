"""What pages and style sheets say: their text encoding, and the URLs that they refer to."""
