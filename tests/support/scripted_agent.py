"""A `command` agent whose replies come from a function in the test.

    with scripted_agent(lambda role, worker, prompt: {"verdict": "NO", "findings": [...]}) as agent:
        orchestrate("run", target, *agent.flags)      # or make_agent(agent.options), or run_audit(**agent.keywords)
    agent.calls

The function runs in a thread for each call. It returns a reply (a dict or a string) or a `Crash`. To be slow it calls
`agent.closing.wait(seconds)`, which ends with the `with` block, or `time.sleep`.
"""

import contextlib
import json
import marshal
import re
import shlex
import socketserver
import sys
import threading
import time
from dataclasses import dataclass

from tests.support.servers import serving
from workers.agents.contract import AgentOptions

CLEAN = {"verdict": "YES", "findings": []}

# Only built-in modules, so that it starts in a few milliseconds.
_PROGRAM = (
    "import _socket,marshal,posix,sys;s=_socket.socket();s.connect(('127.0.0.1',int(sys.argv[1])));"
    "s.sendall(marshal.dumps((sys.stdin.buffer.read(),posix.environ,posix.getcwd())));s.shutdown(1);"
    "o,e,c=marshal.loads(open(s.fileno(),'rb',closefd=False).read());"
    "sys.stdout.buffer.write(o);sys.stderr.write(e);sys.exit(c)"
)


def ids_in(prompt):
    """Of the issues that a prompt lists."""
    return re.findall(r'\{"id": "(\w+)"', prompt)


@dataclass
class Crash:
    stderr: str = "crashed"
    exit_code: int = 1
    stdout: str = ""


@dataclass
class Call:
    role: str
    worker: str
    prompt: str
    env: dict
    cwd: str
    start: float
    end: float | None = None
    """By `time.monotonic`; None while the function has not returned."""


@contextlib.contextmanager
def scripted_agent(script=lambda role, worker, prompt: CLEAN):
    with serving(ScriptedAgent(script)) as server:
        yield server
    if server.errors:
        raise server.errors[0]


class ScriptedAgent(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        """May be replaced between runs; the command stays the same."""
        self.calls = []
        self.errors = []
        self.closing = threading.Event()
        self.command = shlex.join([sys.executable, "-I", "-S", "-c", _PROGRAM, str(self.server_address[1])])
        self.flags = ["--agent", "command", "--agent-command", self.command]
        self.keywords = {"agent": "command", "agent_command": self.command}
        self.options = AgentOptions("command", command=self.command)

    def handle_error(self, request, client_address):
        self.errors.append(sys.exception())


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        try:
            prompt, environment, cwd = marshal.loads(self.rfile.read())
        except (EOFError, ConnectionError):
            return
        env = {name.decode(): value.decode(errors="replace") for name, value in environment.items()}
        call = Call(env["ORCHESTRATE_ROLE"], env["ORCHESTRATE_WORKER"], prompt.decode(), env, cwd, time.monotonic())
        self.server.calls.append(call)
        reply = self.server.script(call.role, call.worker, call.prompt)
        call.end = time.monotonic()
        if not isinstance(reply, Crash):
            reply = Crash("", 0, reply if isinstance(reply, str) else json.dumps(reply))
        with contextlib.suppress(ConnectionError):
            self.wfile.write(marshal.dumps((reply.stdout.encode(), reply.stderr, reply.exit_code)))
