"""A scripted model on loopback. It is no language model: it plays the steps that a test gives it.

Steps are the same for every host, and `model_formats` puts them in each host's terms.
"""

import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from support import model_formats


@dataclass
class Step:
    """Each request takes the first step that is not used up and that fits it."""

    kind: str
    given: dict
    when: object = ""  # text that the request must hold, or a function of the Call
    unless: str | None = None
    model: str = ""  # part of the model's name
    times: float = 1
    tokens: int = 100  # the input that the answer reports; near the window's size, hosts compact
    side: bool = False  # answers a request that offers no tools, such as one for a summary

    def fits(self, call):
        wanted = self.when(call) if callable(self.when) else self.when in call.text
        unwanted = self.unless is not None and self.unless in call.text
        return (
            self.times
            and wanted
            and not unwanted
            and self.model in call.model
            and self.side != bool(call.tools)
        )


ALWAYS = float("inf")


def say(text, **options):
    """A last message. A dict is sent as JSON, in the way that the host asked for."""
    return Step("say", {"text": text}, **options)


def write(path, content, **options):
    return Step("write", {"path": str(path), "content": content}, **options)


def shell(command, **options):
    return Step("shell", {"command": command}, **options)


def tool(name, arguments, **options):
    """A call of a tool by the host's own name for it."""
    return Step("tool", {"name": name, "arguments": arguments}, **options)


def fail(status, headers=None, error=None, **options):
    return Step("fail", {"status": status, "headers": headers or {}, "error": error or {}}, **options)


def rate_limit(**options):
    """One refusal that Claude Code and Codex give up on at once."""
    return fail(429, {"x-should-retry": "false"}, **options)


def later(make, **options):
    """The step that `make(call)` gives when the request comes."""
    return Step("later", {"make": make}, **options)


@dataclass
class Call:
    """One request of a host."""

    path: str
    body: dict = field(repr=False)

    def __post_init__(self):
        self.text = "\n".join(_strings(self.body))
        self.model = self.body.get("model") or self.path.rpartition("/")[2].partition(":")[0]
        self.tools = model_formats.tool_names(self.body)


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


class Model:
    def __init__(self):
        self.offline = False  # when set before the first command, connections are refused
        self.socket = socket.socket()
        self.socket.bind(("127.0.0.1", 0))
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self._lock = threading.Lock()
        self._listeners = []
        self._closed = threading.Event()
        self.play()

    def play(self, *steps):
        """Replace the script. When no step fits, the answer is "Done."."""
        self.steps = list(steps)
        self.calls = []

    @property
    def unused(self):
        return [step for step in self.steps if 0 < step.times < ALWAYS]

    @property
    def heard(self):
        """All that the host sent with its last request: instructions, prompts and tool results."""
        return next(call.text for call in reversed(self.calls) if call.tools)

    def take(self, call):
        with self._lock:
            self.calls.append(call)
            step = next((step for step in self.steps if step.fits(call)), say("Done."))
            step.times -= 1
        return step.given["make"](call) if step.kind == "later" else step

    def serve(self, listener):
        if listener not in self._listeners:
            listener.listen()
            listener.settimeout(0.5)
            self._listeners.append(listener)
            threading.Thread(target=self._accept, args=(listener,), daemon=True).start()

    def close(self):
        self._closed.set()
        for listener in (self.socket, *self._listeners):
            listener.close()

    def _accept(self, listener):
        while not self._closed.is_set():
            try:
                connection, address = listener.accept()
            except OSError:
                continue
            threading.Thread(target=self._answer, args=(connection, address), daemon=True).start()

    def _answer(self, connection, address):
        with connection:
            try:
                _Handler(connection, address, self)
            except ConnectionError:  # the host was stopped
                pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        call = Call(self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        answer = model_formats.for_path(self.path)
        if not answer:
            return self._send(404, "{}")
        step = self.server.take(call)
        if step.kind == "fail":
            status = step.given["status"]
            error = {"code": status, "type": "scripted", "message": "Scripted fault", **step.given["error"]}
            return self._send(status, json.dumps({"type": "error", "error": error}), step.given["headers"])
        records = list(answer(step, call))
        if ":generateContent" in self.path:
            return self._send(200, json.dumps(records[0]))
        stream = "".join(map(_server_event, records))
        self._send(200, stream, {"Content-Type": "text/event-stream"})

    def _send(self, status, text, headers=None):
        body = text.encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _server_event(record):
    name = f"event: {record['type']}\n" if "type" in record else ""
    return f"{name}data: {json.dumps(record)}\n\n"
