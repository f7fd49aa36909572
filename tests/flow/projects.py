"""Runs both stages of the flow engine in this process, with JSON between them as in a real run."""

import json
import textwrap

from sandbox.base.text import decode
from workers.contract.languages import language_of
from workers.flow.catalogue import load_catalogue
from workers.flow.languages import front_ends_for, load_language
from workers.flow.linker import hits
from workers.flow.linker.project import Project
from workers.flow.summarise import summarise
from workers.flow.summary import Summary


def _by_path(files, language):
    return files if isinstance(files, dict) else {load_language(language).example: files}


def _as_given(path, code):
    if isinstance(code, str):
        return textwrap.dedent(code).encode()
    return code if path.endswith(".py") else decode(code).encode()


def hits_in(files, language="python", *, is_package=False):
    """`files` is one file's code, or code by path. Bytes are a file as it was saved."""
    front_end, catalogue = load_language(language), load_catalogue(language)
    summaries = [
        summarise(path, _as_given(path, code), front_end, catalogue)
        for path, code in sorted(_by_path(files, language).items())
        if language in front_ends_for(path, language_of(path))
    ]
    stored = [Summary(*json.loads(json.dumps(summary))) for summary in summaries]
    return hits.hits_in(Project(stored, front_end, catalogue), is_package=is_package)


def traced_and_marked(files, language="python"):
    """The places of BLOCKERs, and the places that a `# found` or `// found` comment says they should have."""
    files = _by_path(files, language)
    marked = {
        (path, number)
        for path, code in files.items()
        for number, line in enumerate(code.split("\n"), 1)
        if line.endswith(("# found", "// found"))
    }
    return {(hit.file, hit.line) for hit in hits_in(files, language) if hit.severity == "BLOCKER"}, marked
