"""What leaves an archive and what enters it: exports, imports and takedowns."""
