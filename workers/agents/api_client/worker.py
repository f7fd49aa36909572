"""The process of one conversation. It reads a WorkerInput, and prints Progress as it goes."""

import sys

import anyio

from workers.agents.api_client.conversation import Conversation
from workers.agents.api_client.records import Progress, WorkerInput
from workers.contract.records import converter, to_json


def main() -> None:
    given = converter.loads(sys.stdin.read(), WorkerInput)
    with given.permits.open("rb", buffering=0) as permits:

        def report(progress: Progress) -> None:
            print(to_json(progress), flush=True)
            if progress.answer is None and progress.error is None and not permits.read(1):
                sys.exit()

        anyio.run(Conversation(given, report).run)


if __name__ == "__main__":
    main()
