"""Seals: timestamps and signatures over the log, and proofs from single captures to them."""
