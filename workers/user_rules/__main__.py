"""Reads a target's own rule files in the sandbox, where limits end whatever they do to a parser or to `re`.

Stdin has their texts by name, and the user's files. It prints the checked files, or the mistake as a JSON string.
"""

import json
import sys

from sandbox.base.errors import UsageError
from sandbox.base.files import MEBIBYTE
from workers.contract.records import converter, to_json
from workers.contract.rule_file import RuleFile
from workers.user_rules.reading import read_rules

_LARGEST_BYTES = 4 * MEBIBYTE


def main() -> None:
    texts, earlier = json.load(sys.stdin)
    try:
        answer = to_json(read_rules(texts, from_target=True, earlier=converter.structure(earlier, list[RuleFile])))
    except UsageError as error:
        answer = to_json(str(error))
    print(
        answer if len(answer) <= _LARGEST_BYTES else to_json("they are too large once YAML's aliases are written out")
    )


if __name__ == "__main__":
    main()
