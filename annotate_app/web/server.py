"""Listening and serving."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress

from annotate_app.errors import AnnotateError
from annotate_app.study import invites
from annotate_app.study.folder import Study


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a mistake shows before anything slow or lasting is done."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise AnnotateError(
            f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run(study: Study, listener: socket.socket, say: Callable[[str], None]) -> None:
    import uvicorn

    from annotate_app.web.app import create_app

    address = address_of(listener)
    app = create_app(study, address)
    say(f"Owner's dashboard: {invites.link(address, invites.invite_owner(study))}")
    say(f"Serving {study.title} at {address}. Stop with Ctrl+C.")
    # The access log would hold invite tokens.
    config = uvicorn.Config(app, access_log=False, log_level="warning", timeout_graceful_shutdown=2)
    # An open dashboard holds a stream, and cutting it on the way out is no error.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    server = uvicorn.Server(config)
    with suppress(KeyboardInterrupt):
        server.run([listener])
