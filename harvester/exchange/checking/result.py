"""What the check of a file found, and what that does and does not prove."""

from dataclasses import dataclass, field

from harvester.archive.findings import Damage, Verification

MOST_PROBLEMS = 1000


@dataclass
class FileVerification(Verification):
    """`head` is the archive's head hash as the file states it. There are no runs."""

    file: str = ""
    format: str = ""
    signed_by: str | None = None
    """The fingerprint of the key whose signature holds."""
    proves: list[str] = field(default_factory=list)
    does_not_prove: list[str] = field(default_factory=list)
    """Both are sentences, and are empty if there is damage."""

    def fault(self, file: str, problem: str) -> None:
        if len(self.damage) < MOST_PROBLEMS:
            self.damage.append(Damage(file, problem))

    def shown(self, sentence: str) -> None:
        self.proves += [sentence] * (sentence not in self.proves)

    def not_shown(self, sentence: str) -> None:
        self.does_not_prove += [sentence] * (sentence not in self.does_not_prove)
