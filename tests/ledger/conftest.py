import pytest

from orchestrator.ledger.ledger import build_ledger
from tests.ledger.builders import finding
from tests.support.repos import write_files
from workers.citations.checking import ground


@pytest.fixture
def scan(tmp_path):
    """Writes the files, and returns the ledger of a scanner that reports every line with the needle."""

    def scan(files, needle="eval(", severity="BLOCKER", **options):
        write_files(tmp_path, files)
        hits = [
            finding("Use of eval", file=name, line=number, cwe=95, claim_class="S307", severity=severity)
            for name, text in files.items()
            for number, line in enumerate(text.split("\n"), 1)
            if needle in line
        ]
        return build_ledger(ground(hits, tmp_path, verify=False), **options)

    return scan
