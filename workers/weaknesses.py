"""Which CWEs are names for much the same fault. Sources rarely agree on the exact number."""

from functools import lru_cache

_HARD_CODED_SECRETS = (798, 259, 321, 260, 540, 547, 1392, 1394)

# A CWE may stand in several families. The first number names the family.
_FAMILIES: tuple[tuple[int, ...], ...] = (
    _HARD_CODED_SECRETS,
    (89, 564, 943),
    (78, 77, 88),
    (94, 95, 96, 917, 1336),
    (79, 80, 83, 87, 116),
    (22, 23, 35, 36, 73, 98),
    (327, 326, 328, 916, 759, 760, 757, 310),
    (330, 338, 331, 334, 335, 337, 340),
    (489, 215, 11),
    (862, 306, 284, 285, 863, 639, 425, 566, 269),
    (287, 288, 290, 302, 303, 304, 1390, 306),
    (565, 784, 807, 472, 602, 287),
    (614, 1004, 1275),
    (312, 256, 257, 313, 315, 522, 922),
    (200, 209, 201, 213, 359, 497, 538, 548, 215),
    (532, 200),
    (942, 346),
    (611, 776, 827),
    (295, 297, 296, 599, 322),
    (319, 311, 523),
    (347, 345),
    (400, 770, 1333, 409, 834, 1088),
    (307, 799, 770),
    (362, 367, 366, 364),
    (377, 378, 379),
    (732, 276, 277, 250),
    (117, 93),
    (113, 93, 644),
    (384, 488),
    (915, 1321),
    (703, 390, 391, 252, 248, 396, 754, 755),
    (404, 401, 772, 775),
    (119, 120, 121, 122, 125, 787, 788),
    (190, 191, 680, 681),
    (476, 690),
    (829, 494, 1357, 830, 353),
    (1104, 1395, 937, 1035),
    (693, 1021, 16),
    (489, 215, 942, 614, 1004, 16, 1188),
    (798, 256, 312, 522),
    (502, 94),
    (565, 807, 284),
)

# Pillars and catch-alls: they are no evidence that two findings differ.
_VAGUE = frozenset({16, 20, 74, 664, 668, 691, 693, 707, 710})


def is_hard_coded_secret(cwe: str | None) -> bool:
    return _number(cwe) in _HARD_CODED_SECRETS


def is_vague(cwe: str | None) -> bool:
    return cwe is None or _number(cwe) in _VAGUE


@lru_cache(maxsize=4096)
def are_related(one: str, other: str) -> bool:
    pair = {_number(one), _number(other)}
    return one == other or any(pair.issubset(family) for family in _FAMILIES)


@lru_cache(maxsize=1024)
def family_of(cwe: str) -> str:
    """The same name for all the CWEs of one family."""
    return next((f"CWE-{family[0]}" for family in _FAMILIES if _number(cwe) in family), cwe)


def _number(cwe: str | None) -> int | None:
    digits = (cwe or "").removeprefix("CWE-")
    return int(digits) if digits.isdecimal() else None
