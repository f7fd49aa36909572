"""Runs both stages of the Python analysis in this process, with JSON between them as in a real run."""

import json
import textwrap

from workers.flow.link import link
from workers.flow.summarise import summarise


def hits_in(files, *, is_package=False):
    """`files` is one file's code, or code by path."""
    files = {"app.py": files} if isinstance(files, str) else files
    summaries = (summarise(path, textwrap.dedent(code).encode()) for path, code in files.items())
    return link((json.loads(json.dumps(summary)) for summary in summaries), is_package=is_package)


def traced_and_marked(files):
    """The places of traced flows, and the places that a `# found` comment says they should have."""
    files = {"app.py": files} if isinstance(files, str) else files
    marked = {
        (path, number)
        for path, code in files.items()
        for number, line in enumerate(code.split("\n"), 1)
        if line.endswith("# found")
    }
    return {(hit.file, hit.line) for hit in hits_in(files) if hit.severity == "BLOCKER"}, marked
