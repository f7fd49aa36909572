"""The 71 bundled skills."""

import re

import pytest
import yaml

from skills_index.catalogue import PHASES, Plane
from skills_index.lookup import BUNDLED, find_skills

NAMES = [phase.skill for phase in PHASES]
PASSAGE_WORDS = 10


@pytest.fixture
def skills(private_home):
    return find_skills(NAMES, roots=[], home=private_home)


def test_every_phase_has_a_skill_and_every_skill_a_phase(skills):
    assert list(skills) == NAMES
    assert sorted(path.parent.name for path in BUNDLED.glob("*/SKILL.md")) == sorted(NAMES)


def test_front_matter_is_valid_yaml_with_a_name_and_a_description(skills):
    for name, skill in skills.items():
        before, front_matter, _ = skill.path.read_text(encoding="utf-8").split("---\n", 2)
        assert before == ""
        fields = yaml.safe_load(front_matter)
        assert (list(fields), fields["name"]) == (["name", "description"], name)
        assert 40 < len(fields["description"]) < 1024


def test_guided_skills_are_substantial_and_place_both_grave_severities(skills):
    for phase in PHASES:
        body = skills[phase.skill].body
        assert len(body.split()) >= (400 if phase.plane is Plane.MODEL else 150), phase.skill
        if phase.plane is Plane.MODEL:
            assert {"BLOCKER", "UGLY"} <= set(re.findall(r"\w+", body)), phase.skill


def test_no_two_skills_share_a_passage(skills):
    owners, shared = {}, []
    for name, skill in skills.items():
        words = re.findall(r"\w+", re.sub(r"`[^`]*`", "", skill.body).lower())
        for start in range(len(words) - PASSAGE_WORDS + 1):
            passage = " ".join(words[start : start + PASSAGE_WORDS])
            if owners.setdefault(passage, name) != name:
                shared.append((owners[passage], name, passage))
    assert shared == []
