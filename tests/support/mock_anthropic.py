"""A scripted Anthropic Messages API on loopback.

    with mock_anthropic([{"tool": "Read", "input": {...}}, {"text": "done"}]) as mock:
        ...  # point ANTHROPIC_BASE_URL at mock.url
    mock.messages  # the body of each request to /v1/messages

The script is a list of steps, whose last one repeats, or a function from a request's body to a step:

    {"text": "hi"}                           assistant text
    {"tool": "Read", "input": {...}}         one tool call, with or without "text"
    {"tools": [("Read", {...}), ...]}        several tool calls in one message
    {}                                       a message with no content
    {"status": 429, "headers": {...}, "message": "..."}     or "json" for the error's whole body

Any step may add "delay" (seconds before the headers), "stall" (seconds after the stream's first event), "cut" (drop the
stream there), "stop_reason" and "usage".
"""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.servers import serving

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
USAGE = {"input_tokens": 100, "cache_creation_input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 20}


def mock_anthropic(script):
    return serving(MockAnthropic(script))


class MockAnthropic(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        """Every request, as {"method", "path", "headers", "body"}; header names are in lower case."""
        self.messages = []
        self.closing = threading.Event()
        self._script = script
        self._lock = threading.Lock()

    def next_step(self, body):
        with self._lock:
            number = len(self.messages)
            self.messages.append(body)
        if callable(self._script):
            return number, self._script(body)
        return number, self._script[min(number, len(self._script) - 1)]

    def tool_results(self):
        """The `tool_result` blocks that the model had been shown by the last request."""
        contents = [message["content"] for message in self.messages[-1]["messages"]]
        blocks = [block for content in contents if isinstance(content, list) for block in content]
        return [block for block in blocks if block["type"] == "tool_result"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        body = json.loads(raw or "{}")
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.requests.append({"method": self.command, "path": self.path, "headers": headers, "body": body})
        self.route(self.path.partition("?")[0], body, raw)

    def route(self, path, body, raw):
        match path:
            case "/v1/messages":
                self._reply(*self.server.next_step(body), body)
            case "/v1/messages/count_tokens":
                self._send_json(200, {"input_tokens": len(raw) // 4})
            case _:
                self._send_failure({"status": 404})

    do_GET = do_HEAD = do_CONNECT = do_POST  # noqa: N815 - the names that http.server looks up

    def _reply(self, number, step, body):
        self.server.closing.wait(step.get("delay", 0))
        if "status" in step:
            self._send_failure(step)
        elif body.get("stream"):
            self._stream(_message(number, step, body), step)
        else:
            self._send_json(200, _message(number, step, body))

    def _send_failure(self, step):
        error = {"type": ERROR_TYPES.get(step["status"], "api_error"), "message": step.get("message", "mock error")}
        self._send_json(step["status"], step.get("json", {"type": "error", "error": error}), step.get("headers"))

    def _send_json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self._send_head(status, {"content-type": "application/json", "content-length": len(data), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(data)

    def _send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, message, step):
        self._send_head(200, {"content-type": "text/event-stream", "connection": "close"})
        # As in the real API, the first event has only a placeholder for the output count.
        opening = {**message, "content": [], "stop_reason": None, "usage": {**message["usage"], "output_tokens": 1}}
        self._event("message_start", message=opening)
        self.server.closing.wait(step.get("stall", 0))
        if step.get("cut"):
            return
        for index, block in enumerate(message["content"]):
            start, delta = _start_and_delta(block)
            self._event("content_block_start", index=index, content_block=start)
            self._event("content_block_delta", index=index, delta=delta)
            self._event("content_block_stop", index=index)
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        self._event("message_delta", delta=ending, usage={"output_tokens": message["usage"]["output_tokens"]})
        self._event("message_stop")

    def _event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())


def _message(number, step, body):
    calls = [(step["tool"], step.get("input", {}))] if "tool" in step else step.get("tools", [])
    texts = [{"type": "text", "text": step["text"]}] if "text" in step else []
    uses = [
        {"type": "tool_use", "id": f"toolu_{number:03}_{index}", "name": name, "input": arguments}
        for index, (name, arguments) in enumerate(calls)
    ]
    return {
        "id": f"msg_{number:03}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": texts + uses,
        "stop_reason": step.get("stop_reason", "tool_use" if calls else "end_turn"),
        "stop_sequence": None,
        "usage": {**USAGE, **step.get("usage", {})},
    }


def _start_and_delta(block):
    if block["type"] == "text":
        return {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    return {**block, "input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
