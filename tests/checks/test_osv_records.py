"""Which versions an OSV record covers, and the least upgrade."""

import pytest

from workers.supply.model import Package
from workers.supply.names import OSV_NAMES
from workers.supply.osv_records import compare


def record(name, events, ecosystem="pypi", versions=(), **more):
    """`events` is spelled `introduced:0 fixed:2`."""
    ranges = [{"type": "ECOSYSTEM", "events": [dict([event.split(":")]) for event in events.split()]}] if events else []
    package = {"ecosystem": OSV_NAMES[ecosystem], "name": "a"}
    return {"id": name, "affected": [{"package": package, "ranges": ranges, "versions": versions}], **more}


def match(version, *records, ecosystem="pypi"):
    return compare(Package(ecosystem=ecosystem, name="a", version=version), records)


@pytest.mark.parametrize(
    ("ecosystem", "events", "inside", "outside"),
    [
        ("pypi", "introduced:1.0 fixed:2.0", "1 1.10 2.0rc1 2.0.dev1 1.0+cpu", "1.0rc1 2 2.0.post1 1!1.5"),
        ("pypi", "introduced:0 last_affected:2.0", "0a1 2.0.0 2.0+cpu", "2.0.post1 2.0.1"),
        ("pypi", "introduced:2.0 last_affected:2.0", "2", "1.9 2.1"),
        ("pypi", "fixed:4 introduced:3 fixed:2 introduced:1", "1.5 3.5", "0.5 2 2.5 4"),
        ("pypi", "introduced:1 fixed:2 introduced:2 fixed:3", "2", "3"),
        ("pypi", "introduced:2 fixed:3 introduced:1 fixed:2", "1 2", "3"),
        ("cargo", "introduced:0.0.0-0 fixed:1.0.2 introduced:1.2.0 fixed:1.2.0", "1.0.1", "1.2.0 1.3.0"),
        ("npm", "introduced:1.0.0 fixed:2.0.0-rc.10", "2.0.0-rc.9 2.0.0-beta 1.0.0+x", "1.0.0-rc.1 2.0.0-rc.10 2.0.0"),
        ("golang", "introduced:0 fixed:0.0.0-20210101000000-ab", "v0.0.0-20200101000000-ff", "v0.1.0"),
        ("golang", "introduced:0 fixed:3.0.0+incompatible", "v2.9.0+incompatible", "v3.0.0+incompatible v3.0.0"),
        (
            "maven",
            "introduced:2.0-beta9 fixed:2.15.0",
            "2.0 2.0-rc1 2.9.1 2.15.0-SNAPSHOT",
            "2.0-beta8 2.15 2.15.0.Final",
        ),
        ("gem", "introduced:6.0.0 fixed:6.0.3.1", "6.0.3 6.0.3.1.rc1", "6.0.0.beta1 6.0.3.1 6.0.10"),
        ("composer", "introduced:2.0.0 fixed:2.4.3-p2", "v2.4.3 2.4.3-p1 2.4.3-RC1", "2.0.0-beta1 2.4.3-p10 2.4.3.1"),
        ("nuget", "introduced:0 fixed:4.3.0.1", "4.3 4.3.0.1-Preview", "4.3.0.1 4.10.0"),
    ],
)
def test_ranges_follow_the_order_of_their_ecosystem(ecosystem, events, inside, outside):
    known = record("X", events, ecosystem)
    matches = {version: match(version, known, ecosystem=ecosystem) for version in f"{inside} {outside}".split()}
    assert [version for version, each in matches.items() if each.advisories] == inside.split()
    assert not any(each.undecided for each in matches.values())


def test_listed_versions_count_and_what_cannot_be_compared_is_not_called_clean():
    assert match("1.0.0", record("X", "", versions=["1.0"])).advisories
    assert match("1.0", record("X", "introduced:0 fixed:next-year")).undecided == ["X"]
    assert match("dev-main", record("X", "introduced:0 fixed:2", "composer"), ecosystem="composer").undecided == ["X"]


def test_aliases_join_records_even_through_a_third():
    records = [record(name, "introduced:0", aliases=list(aliases)) for name, aliases in ("Ax", "By", ("C", "xy"), "Dz")]
    assert ["".join(each.ids) for each in match("1", *records).advisories] == ["ABCxy", "Dz"]


def test_the_upgrade_is_the_least_that_clears_all_and_brings_no_other():
    branches = record("A", "introduced:0 fixed:1.2 introduced:2 fixed:2.1")
    later, unfixed = record("B", "introduced:0 fixed:2"), record("C", "introduced:0")
    assert match("1", branches).upgrade == "1.2"
    assert match("1", branches, later).upgrade == "2.1"
    assert match("1", branches, record("D", "introduced:1.1 fixed:1.3")).upgrade == "1.3"
    partial = match("1", branches, unfixed)
    assert (partial.upgrade, partial.unfixed) == ("1.2", {"C"})
    assert match("1", unfixed, record("E", "introduced:2 fixed:3")).upgrade is None


@pytest.mark.parametrize(
    ("kind", "score", "rating"),
    [
        ("CVSS_V4", "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N", "critical"),
        ("CVSS_V3", "CVSS:3.1/AV:L/AC:H/PR:H/UI:R/S:U/C:L/I:N/A:N", "low"),
        ("CVSS_V3", "nonsense", "HIGH"),
    ],
)
def test_a_score_rates_it_and_else_the_databases_word(kind, score, rating):
    known = record(
        "X", "introduced:0", severity=[{"type": kind, "score": score}], database_specific={"severity": "HIGH"}
    )
    assert match("1", known).advisories[0].rating == rating
