"""Listens, and runs the viewer or the fallback until a signal ends it."""

import asyncio
import signal
import socket
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import uvicorn
from starlette.types import ASGIApp

from harvester.archive.layout import Layout
from harvester.errors import HarvesterError
from harvester.harvest.setup import checked, saved_settings
from harvester.web.fallback import Fallback
from harvester.web.options import Options
from harvester.web.readers import Readers
from harvester.web.viewer import Viewer

_CLOSING_SECONDS = 5


def serve(layout: Layout, options: Options, ready: Callable[[str, Options], None]) -> None:
    """`ready` gets the server's URL, and the options with any token that had to be made."""
    layout.require()
    pattern = checked(saved_settings(layout), {"memento": options.memento} if options.memento else {}).memento
    options = replace(options.checked(), memento=pattern)
    with closing_before_sigterm(), closing(Readers(layout)) as readers:
        with readers.borrowed():
            pass  # Makes the index now, and not while the first visitor waits.
        app = Fallback(readers, options) if options.fallback_for else Viewer(readers, options)
        with listening(options.host, options.port) as listener:
            run(app, app.close, listener, options, ready)


def run(
    app: ASGIApp,
    close: Callable[[], Coroutine[None, None, None]],
    listener: socket.socket,
    options: Options,
    ready: Callable[[str, Options], None],
) -> None:
    config = configured(app, date_header=not options.fallback_for)
    host = f"[{options.host.strip('[]')}]" if ":" in options.host else options.host
    ready(options.public_url or f"http://{host}:{listener.getsockname()[1]}/", options)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        try:
            runner.run(uvicorn.Server(config).serve([listener]))
        finally:
            runner.run(close())


def configured(app: ASGIApp, *, date_header: bool = True) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=date_header,
        timeout_graceful_shutdown=3,
    )


@contextmanager
def closing_before_sigterm() -> Iterator[None]:
    """Once uvicorn has stopped it raises the signal again, which would end the process with everything still open."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    last_resort = threading.Timer(_CLOSING_SECONDS, signal.raise_signal, [signal.SIGTERM])

    def close(number: int, frame: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        last_resort.start()
        raise SystemExit

    signal.signal(signal.SIGTERM, close)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if last_resort.is_alive():
            signal.raise_signal(signal.SIGTERM)


def listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), port), family=family, backlog=2048)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise HarvesterError(f"cannot listen on {host} port {port}: {reason}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
