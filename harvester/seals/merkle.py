"""A Merkle tree with the shape of RFC 6962. A node is hashed as a line of text, so that a shell can follow a path."""

from collections.abc import Iterable
from hashlib import sha256

Steps = list[tuple[str, str]]
"""From a leaf upwards: the side on which each sibling lies, `left` or `right`, and its hash."""


def node(left: str, right: str) -> str:
    return sha256(f"{left} {right}\n".encode()).hexdigest()


def follow(digest: str, steps: Steps) -> str:
    for side, other in steps:
        digest = node(other, digest) if side == "left" else node(digest, other)
    return digest


class Tree:
    """Takes leaves one by one, and keeps only a hash for each level and the paths that were asked for."""

    def __init__(self, digests: Iterable[str] = ()) -> None:
        self._count = 0
        self._peaks: list[tuple[str, tuple[Steps, ...]]] = []
        for digest in digests:
            self.add(digest)

    def add(self, digest: str, *paths: Steps) -> None:
        """Each of `paths` leads to this hash, and is continued in place until it leads to the root."""
        self._peaks.append((digest, paths))
        self._count = count = self._count + 1
        while not count & 1:
            self._join()
            count >>= 1

    def root(self) -> str:
        """Ends the tree, which must have a leaf."""
        while len(self._peaks) > 1:
            self._join()
        return self._peaks[0][0]

    def _join(self) -> None:
        (right, under_right), (left, under_left) = self._peaks.pop(), self._peaks.pop()
        for steps in under_left:
            steps.append(("right", right))
        for steps in under_right:
            steps.append(("left", left))
        self._peaks.append((node(left, right), under_left + under_right))
