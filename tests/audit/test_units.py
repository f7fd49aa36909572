import random

import pytest

from orchestrator.review.units import Piece, pieces_of, units_of
from workers.contract.code_map import Function

LIMIT = 10_000


def piece(path, size):
    return Piece(path, 1, 1, "x" * size, is_whole=True)


@pytest.mark.parametrize("seed", range(20))
def test_pieces_hold_every_character_and_fit(seed):
    rng = random.Random(seed)
    lines = {number: "y" * rng.choice([0, 10, 80, 80, 3000]) for number in range(1, rng.randrange(2, 200))}
    pieces = pieces_of("a.c", lines, (), 1000)
    assert max(len(each.code) for each in pieces) <= 1000
    assert sum(each.code.count("y") for each in pieces) == sum(map(len, lines.values()))
    assert {number for each in pieces for number in range(each.first, each.last + 1)} == set(lines)


def test_a_large_file_is_cut_between_functions():
    functions = [Function(f"f{start}", start, start + 6) for start in range(1, 210, 7)]
    pieces = pieces_of("a.c", dict.fromkeys(range(1, 211), "x" * 40), functions, 1000)
    assert len(pieces) > 1
    assert {each.first for each in pieces} <= {function.line for function in functions}


def test_units_fit_are_well_filled_and_an_edit_changes_few():
    rng = random.Random(1)
    files = {f"p{rng.randrange(12)}/m{number}.go": rng.randrange(100, 4000) for number in range(400)}

    def divided(sizes):
        return set(units_of([piece(*item) for item in sizes.items()], {}, LIMIT))

    before = divided(files)
    assert sorted(path for unit in before for path in unit.files) == sorted(files)
    assert max(unit.size for unit in before) <= LIMIT < 1.5 * sum(unit.size for unit in before) / len(before)
    changed = [len(divided(files | {path: files[path] + 300}) - before) for path in rng.sample(sorted(files), 30)]
    assert sum(changed) / len(changed) < 2
