"""Real server processes, forked from one that has already imported Gradio."""

import multiprocessing
import os
import socket
import time

import httpx

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["annotate_app.cli", "annotate_app.web.app", "uvicorn"])


def _command(arguments, environment, log, prepare):
    from annotate_app.cli import main

    os.environ.clear()
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(output, 1)
    os.dup2(output, 2)
    if prepare:
        prepare()
    main(arguments)


def start(log, *arguments, prepare=None):
    """`prepare` runs in the new process, before the command."""
    process = _FORKS.Process(
        target=_command, args=([*map(str, arguments)], dict(os.environ), log, prepare), daemon=True
    )
    process.start()
    return process


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def status_of(url):
    try:
        return httpx.get(url, timeout=30, trust_env=False).status_code
    except httpx.TransportError:
        return None


class Server:
    def __init__(self, folder, *flags):
        self.folder, self.flags, self.port = folder, flags, free_port()
        self.address = f"http://127.0.0.1:{self.port}"
        self.log = folder.parent / f"server-{self.port}.log"
        self.start()

    def start(self):
        self.process = start(self.log, "serve", self.folder, "--port", self.port, *self.flags)
        wait_until(lambda: status_of(f"{self.address}/health") or not self.process.is_alive())
        assert self.process.is_alive(), self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.join()
