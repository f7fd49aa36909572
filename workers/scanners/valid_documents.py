"""Of the paths on stdin, prints those that hold well-formed YAML or JSON."""

import json
import sys
from pathlib import Path

import yaml


def is_valid(path: str) -> bool:
    text = Path(path).read_text(encoding="utf-8")
    try:
        # Events alone, so that a tag such as CloudFormation's `!Ref` needs no meaning and no alias is expanded.
        _ = json.loads(text) if path.lower().endswith(".json") else list(yaml.parse(text, yaml.SafeLoader))
    except (ValueError, RecursionError, yaml.YAMLError):
        return False
    return True


if __name__ == "__main__":
    print(json.dumps(list(filter(is_valid, json.load(sys.stdin)))))
