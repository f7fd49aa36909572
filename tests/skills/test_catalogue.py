"""The table of phases."""

from itertools import groupby

from skills_index.catalogue import PHASES, Plane


def test_ordinals_run_from_1_to_71_under_distinct_names():
    assert [phase.ordinal for phase in PHASES] == list(range(1, 72))
    assert len({phase.skill for phase in PHASES}) == 71


def test_each_group_is_one_run_of_phases_and_no_skill_shares_its_name():
    groups = [group for group, _ in groupby(phase.group for phase in PHASES)]
    assert len(groups) == len(set(groups))
    assert not set(groups) & {phase.skill for phase in PHASES}


def test_only_execution_phases_run_the_targets_code():
    running = [phase for phase in PHASES if phase.runs_target_code]
    assert [phase.ordinal for phase in running] == [*range(11, 21), 33]
    assert {phase.plane for phase in running} == {Plane.EXECUTION}


def test_only_codeql_needs_a_licence():
    assert [phase.skill for phase in PHASES if phase.licence_gated] == ["codeql"]
