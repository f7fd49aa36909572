"""A scripted OpenAI API on loopback: chat completions, as `api` uses, and responses, as `codex` does.

    with mock_openai([{"tool": "read", "input": {...}}, {"text": "done"}]) as mock:
        ...  # mock.url ends in /v1
    mock.messages  # the body of each request for a completion

Steps are those of `mock_anthropic`. Also {"json": value} answers with just that, and "usage": None reports none.
"extra" adds fields to a chat message, and "reported" replaces its usage.
{"code": "..."} is the JavaScript through which Codex's models call their tools. A response may also have more
"items" of output, or have "failed" with an error in mid-stream.
"""

import json

from tests.support.mock_anthropic import Handler, MockAnthropic
from tests.support.servers import serving


def mock_openai(script):
    return serving(MockOpenAI(script))


class MockOpenAI(MockAnthropic):
    def __init__(self, script):
        super().__init__(script)
        self.RequestHandlerClass = _Handler
        self.url += "/v1"

    def tool_results(self):
        """The text of each tool result that the model had been shown by the last request."""
        body = self.messages[-1]
        outputs = [item["output"] for item in body.get("input", []) if item.get("type", "").endswith("call_output")]
        return outputs + [message["content"] for message in body.get("messages", []) if message["role"] == "tool"]


class _Handler(Handler):
    def route(self, path, body, raw):
        if self.command != "POST" or not path.endswith(("/chat/completions", "/responses")):
            self._send_failure({"status": 426 if "upgrade" in self.headers else 404})
            return
        number, step = self.server.next_step(body)
        self.server.closing.wait(step.get("delay", 0))
        if "status" in step:
            self._send_failure(step)
        elif path.endswith("/responses") and body.get("stream"):
            self._stream_response(number, step)
        elif path.endswith("/responses"):
            self._complete(_response(number, step, body), step)
        else:
            self._complete(step["json"] if "json" in step else _completion(number, step), step)

    def _complete(self, completion, step):
        data = json.dumps(completion).encode()
        self._send_head(200, {"content-type": "application/json", "content-length": len(data)})
        self.server.closing.wait(step.get("stall", 0))
        self.close_connection = True
        self.wfile.write(data[: len(data) // 2] if step.get("cut") else data)

    def _stream_response(self, number, step):
        self._send_head(200, {"content-type": "text/event-stream", "connection": "close"})
        self._event("response.created", response={"id": f"resp_{number}"})
        self.server.closing.wait(step.get("stall", 0))
        if step.get("cut"):
            return
        if "failed" in step:
            self._event("response.failed", response={"id": f"resp_{number}", "error": step["failed"]})
            return
        response = _response(number, step, {})
        for item in response["output"]:
            self._event("response.output_item.done", item=item)
        self._event("response.completed", response={"id": response["id"], "usage": response["usage"]})


def _response(number, step, body):
    output = list(step.get("items", []))
    if "text" in step:
        content = [{"type": "output_text", "text": step["text"], "annotations": []}]
        output.append({"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    if "code" in step:
        output.append({"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": step["code"]})
    output += [{"type": "function_call", "call_id": name, **call} for name, call in _calls(number, step).items()]
    usage = _usage(step)
    usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
    about = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": body.get("model")}
    return {**about, "status": "completed", "output": output, "usage": usage}


def _calls(number, step):
    calls = [(step["tool"], step.get("input", {}))] if "tool" in step else step.get("tools", [])
    return {
        f"call_{number}_{index}": {"name": name, "arguments": given if isinstance(given, str) else json.dumps(given)}
        for index, (name, given) in enumerate(calls)
    }


def _usage(step):
    return {"input_tokens": 100, "output_tokens": 20, **(step.get("usage") or {})}


def _completion(number, step):
    calls = [{"id": name, "type": "function", "function": call} for name, call in _calls(number, step).items()]
    message = {"role": "assistant", "content": step.get("text"), **({"tool_calls": calls} if calls else {})}
    choice = {
        "message": message | step.get("extra", {}),
        "finish_reason": step.get("stop_reason", "tool_calls" if calls else "stop"),
    }
    usage = {"prompt_tokens": _usage(step)["input_tokens"], "completion_tokens": _usage(step)["output_tokens"]}
    return {"choices": [choice], "usage": None if step.get("usage", {}) is None else step.get("reported", usage)}
