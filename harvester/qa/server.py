"""Replay as `serve` gives it, for our own browser alone."""

import asyncio
import secrets
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import uvicorn
from starlette.types import Message, Receive, Scope, Send

from harvester.archive.layout import Layout
from harvester.web.addresses import Addresses
from harvester.web.options import Options
from harvester.web.readers import Readers
from harvester.web.server import configured, listening
from harvester.web.viewer import Viewer

_AS_A_FRAME = {(b"sec-fetch-dest", b"document"): (b"sec-fetch-dest", b"iframe")}


@contextmanager
def replay_server(layout: Layout) -> Iterator[Addresses]:
    """A tab is given what the frame below the banner would get. Nobody knows the token, so only the key lets in."""
    with closing(Readers(layout)) as readers, listening("127.0.0.1", 0) as listener:
        viewer = Viewer(readers, Options(token=secrets.token_urlsafe(24)))

        async def app(scope: Scope, receive: Receive, send: Send) -> None:
            headers = [_AS_A_FRAME.get(each, each) for each in scope["headers"]]
            await viewer({**scope, "headers": headers}, receive, lambda message: send(_inert(message)))

        async def serve() -> None:
            try:
                await server.serve([listener])
            finally:
                await viewer.close()

        server, origin = uvicorn.Server(configured(app)), f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=lambda: asyncio.run(serve()), daemon=True)
        thread.start()
        try:
            yield Addresses(origin, "", viewer.key)
        finally:
            server.should_exit = True
            thread.join()


def _inert(message: Message) -> Message:
    """Our own error pages go as text, or what they load would be taken for the site's."""
    if message.get("status", 0) < 400:
        return message
    headers = [(name, b"text/plain" if value.startswith(b"text/html") else value) for name, value in message["headers"]]
    return {**message, "headers": headers}
