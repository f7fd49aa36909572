"""Where the default scanners' findings are ranked below their rule's usual severity."""

from tests.scanners.auditing import findings
from workers.scanners.leaks import secret_severity


async def test_ruff_ranks_the_ordinary_twin_of_a_fault_as_a_note(bench):
    marked = 'DATE = "d\u200f/m"\n'
    files = {
        "locale/ar/formats.py": marked,
        "pay.py": marked,
        "patches.py": "import pdb\n",
        "left.py": "breakpoint()\n",
    }
    report = await bench.audit(files, only="21")
    assert {each.file: each.severity.value for each in findings(report, "ruff")} == {
        "locale/ar/formats.py": "NOTE",
        "pay.py": "NON_BLOCKING",
        "patches.py": "NOTE",
        "left.py": "NON_BLOCKING",
    }


def test_in_prose_only_a_providers_token_or_a_private_key_is_more_than_a_note():
    severities = [secret_severity(rule, "high", "README.rst").value for rule in ("jwt", "github-pat", "private-key")]
    assert severities == ["NOTE", "BLOCKER", "BLOCKER"]
    assert secret_severity("jwt", "high", "settings.py").value == "BLOCKER"
