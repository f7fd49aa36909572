"""Properties of parsing a diff and of splitting it into shards."""

import re

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.panel.surface.patches import Patch, parse_sections
from orchestrator.panel.surface.shards import shards_of


@given(st.lists(st.text("ab+-@ \n\u00e9\U0001f600", max_size=600), max_size=4), st.integers(150, 900), st.booleans())
def test_shards_keep_every_character_within_the_limit(bodies, limit, whole):
    shards = shards_of([Patch(path=f"f{n}", body=body, whole=whole) for n, body in enumerate(bodies)], limit)
    text = re.sub(r"(?m)^=== f.* ===$|^[ \d]*\|", "", "".join(shard.text for shard in shards))
    assert text.replace("\n", "") == "".join(bodies).replace("\n", "")
    assert all(len(shard.text.encode()) <= limit for shard in shards)
    assert {file for shard in shards for file in shard.files} == {f"f{n}" for n in range(len(bodies))}


@given(st.lists(st.sampled_from(["diff --git old/1 new/1", "@@ -1 +99 @@", "++ new/0", "", "\f", "x"]), min_size=1))
def test_content_cannot_pass_for_the_structure_of_a_diff(lines):
    hunk = f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
    assert parse_sections(f"diff --git new/0 new/0\n--- /dev/null\n+++ new/0\n{hunk}") == {0: (0, hunk)}
    assert Patch(path="f", body=hunk).changed_lines() == set(range(1, len(lines) + 1))
