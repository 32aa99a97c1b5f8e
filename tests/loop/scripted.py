"""A loopback server that answers as a script says."""

import json
import re
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Reply(NamedTuple):
    body: object = b""  # bytes, a function that writes them, or anything as JSON
    status: int = 200
    headers: dict | None = None


class Request(NamedTuple):
    path: str
    headers: object
    json: object

    @property
    def parts(self):
        """Of the last message."""
        content = self.json["messages"][-1]["content"]
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        return "\n".join(part["text"] for part in self.parts if part["type"] == "text")

    @property
    def pictures(self):
        return [part["image_url"]["url"] for part in self.parts if part["type"] == "image_url"]


def said(content, ending="stop", **more):
    text = content if isinstance(content, str | None) else json.dumps(content)
    message = {"role": "assistant", "content": text, **more}
    return Reply({"choices": [{"index": 0, "finish_reason": ending, "message": message}]})


def error(status, message="No.", headers=None, **fields):
    return Reply({"error": {"message": message, **fields}}, status, headers)


def rows(request, score):
    numbers = re.findall(r"^(\d+)\. ", request.text.rpartition("Rows:")[2], re.MULTILINE)
    return {"rows": [{"row": int(n), "reason": f"Because {n}.", "score": score} for n in numbers]}


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script):
        self.script, self.requests = script, []
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(
            request := Request(self.path, self.headers, content and json.loads(content))
        )
        body, status, headers = self.server.script(request)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"Content-Type": "application/json"} | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            if callable(body):
                body(self.wfile)
            else:
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_GET = do_POST

    def log_message(self, *_):
        pass
