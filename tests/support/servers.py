"""Serves on a thread for the length of a `with` block. The server's `closing` event ends its handlers' waits."""

import contextlib
import threading


@contextlib.contextmanager
def serving(server):
    with server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
        thread.start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
            thread.join()
