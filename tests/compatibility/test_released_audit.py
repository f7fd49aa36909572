"""What users kept from a release's audit still holds when today's program audits the same code."""

import json
import shutil

import pytest

from tests.compatibility.sample import Sample
from tests.compatibility.test_surface import RELEASES
from tests.support.programs import BIN

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """Shared, so that every audit but the first comes from the cache."""
    return Sample(tmp_path_factory.mktemp("sample"), BIN / "orchestrate")


def saved(release):
    return json.loads((release / "report.json").read_text())


def exceptions(release, report, **expected):
    """The release's issues that the report lacks under that id and in that file, or has otherwise than expected."""
    now = {
        (name, issue["file"]): {key: issue[key] for key in expected}
        for issue in report["issues"]
        # The advisories of one release are one issue, in which each keeps its id as `ref`.
        for name in (issue["id"], *(each["ref"] for each in issue["findings"] if each["dependency"]))
    }
    return [
        f"{old['id']} {old['file']}:{old['line']} {old['title']}: {now.get(place, 'no issue has this id')}"
        for old in saved(release)["issues"]
        if now.get(place := (old["id"], old["file"])) != expected
    ]


def test_each_fault_keeps_its_id_and_each_command_its_json_keys(release, sample):
    assert exceptions(release, sample.audit(), state="open") == []
    old, new = json.loads((release / "surface.json").read_text())["json"], sample.json_keys()
    assert [(command, key) for command, keys in old.items() for key in keys if key not in new[command]] == []


@pytest.mark.parametrize("baseline", ["report.json", "report.sarif"])
def test_a_baseline_still_excuses_each_fault(release, sample, baseline):
    report = sample.audit("--baseline", release / baseline)
    assert exceptions(release, report, baseline="persisting") == []
    assert (report["verdict"], report["vanished"]) == ("GOOD", [])


@pytest.mark.parametrize("config", ["by-id.toml", "by-rule.toml"])
def test_suppressions_still_cover_each_fault(release, sample, config):
    report = sample.audit("--config", release / config)
    assert exceptions(release, report, state="suppressed") == []
    assert report["verdict"] == "GOOD"


def test_the_stored_run_gives_the_report_that_it_gave(release, sample, tmp_path):
    def essence(report):
        issues = {(each["id"], each["severity"], each["state"], len(each["findings"])) for each in report["issues"]}
        return report["verdict"], report["resumable"], issues, [phase["status"] for phase in report["phases"]]

    state = shutil.copytree(release / "state", tmp_path / "state")
    assert essence(sample.json("report", "--state-dir", state)) == essence(saved(release))
    merged = sample.json("merge", release / "report.json")
    assert essence(merged)[2] == essence(saved(release))[2]
