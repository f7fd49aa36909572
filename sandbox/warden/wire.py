"""Messages between the supervisor and its warden. Both run the same interpreter, so marshal is safe and quick."""

import marshal

HEADER_BYTES = 4

STOP = "stop"
STARTED = "started"
ENDED = "ended"


def frame(message: object) -> bytes:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    return len(body).to_bytes(HEADER_BYTES) + body


def body_size(header: bytes | bytearray) -> int:
    return int.from_bytes(header)
