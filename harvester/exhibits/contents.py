"""The names of an exhibit's files."""

DOCUMENT, REPLAY, INDEX, README = "exhibit.pdf", "replay.wacz", "exhibit.json", "README.txt"
SUMS, SIGNATURE, PUBLIC_KEY = "SHA256SUMS", "SHA256SUMS.sig", "public-key.pem"
CAPTURES, PROOF = "captures/", "proof/"
INSTRUCTIONS = f"{PROOF}HOW-TO-CHECK.txt"
FORMAT = 1
