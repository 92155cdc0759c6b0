"""Keeping less."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from harvester.api.folder import Folder
from harvester.arguments import OnProgress

if TYPE_CHECKING:
    from harvester.retention.pruning import Pruning


class Retaining(Folder):
    def prune(
        self,
        *,
        keep_last: int | None = None,
        keep_within: str | None = None,
        keep_daily: int | None = None,
        keep_weekly: int | None = None,
        keep_monthly: int | None = None,
        keep_yearly: int | None = None,
        confirm: "Callable[[Pruning], bool]",
        progress: OnProgress = None,
    ) -> "Pruning":
        """Removes for good the versions that no kept state needs, if `confirm` agrees once it has seen the plan.

        The result has a `run` only if something was removed.
        """
        from harvester.retention.pruning import prune
        from harvester.retention.rules import Rules

        rules = Rules.of(
            keep_within, last=keep_last, daily=keep_daily, weekly=keep_weekly, monthly=keep_monthly, yearly=keep_yearly
        )
        with self._sealing():
            return prune(self._layout, rules, confirm, progress)
