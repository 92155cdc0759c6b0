"""What is asked for, and how."""

from dataclasses import dataclass

TASK = "harvester_task"
"""In a request's meta."""


@dataclass(frozen=True, slots=True)
class Task:
    url: str
    conditional: bool = True
    withdrawn: bool = False
    """Its page is gone, so a refusal too means that it is."""
    like: str | None = None
    """A known URL whose headers are sent in place of this one's."""
    is_exempt: bool = False
    """From robots.txt: it is one, or leads to one, or has been allowed before."""
