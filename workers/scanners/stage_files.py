"""Files that a scanner exchanges with its program through the stage: configuration in, reports out."""

import json
from pathlib import Path
from typing import Any

from sandbox.base.text import decode
from workers.scanners.contract import Scan, ScanError


def own_file(scan: Scan, name: str, text: str = "") -> Path:
    """A file of ours in the stage, such as the configuration that keeps a program from looking for one."""
    path = scan.workspace.stage.work / name
    path.write_text(text, encoding="utf-8")
    return path


def json_report(scan: Scan, path: Path) -> Any:
    """The JSON that a program wrote to a file of the stage."""
    try:
        return json.loads(decode(scan.workspace.collect(path)))
    except OSError as error:
        raise ScanError(f"wrote no report ({error.strerror})") from error
    except (ValueError, RecursionError) as error:
        raise ScanError(f"wrote a report that is not JSON ({error})") from error
