"""The console."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from harvester.arguments import listed
from harvester.sites.acting import Acting

if TYPE_CHECKING:
    from harvester.web.options import Options


class Serving(Acting):
    def serve(
        self,
        *,
        manage: bool = False,
        user_header: str | None = None,
        trusted_proxies: Iterable[str] = (),
        ready: "Callable[[str, Options], None]" = lambda url, options: None,
        allowed_hosts: Iterable[str] = (),
        **options: Any,
    ) -> None:
        """Serves until a signal ends it. Further keywords are as for `Archive.serve`, without the fallback."""
        from harvester.console.access import Access
        from harvester.console.server import serve
        from harvester.web.options import Options

        self._layout.require()
        access = Access.of(manage, user_header, listed(trusted_proxies))
        serve(self._layout, Options(allowed_hosts=tuple(listed(allowed_hosts)), **options), access, ready, self._warn)
