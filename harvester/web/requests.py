"""Parts of a request."""

from contextlib import suppress

from starlette.requests import ClientDisconnect, Request


async def body_of(request: Request, most: int) -> bytes | None:
    body = b""
    with suppress(ClientDisconnect):
        async for piece in request.stream():
            if len(body := body + piece) > most:
                return None
        return body
    return None


def with_query(request: Request, path: str) -> str:
    query: str = request.scope["query_string"].decode("latin-1")
    return f"{path}?{query}" if query else path


def path_of(request: Request, prefix: str) -> str:
    """As it was sent. A proxy may or may not have taken the prefix off."""
    path: str = request.scope["raw_path"].decode("latin-1")
    return path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path
