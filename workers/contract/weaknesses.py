"""Which CWEs are names for much the same fault. Sources rarely agree on the exact number."""

from functools import lru_cache

_HARD_CODED_SECRETS = (798, 259, 321, 260, 540, 547, 1392, 1394)

# A CWE may stand in several families. The first number names the family.
_FAMILIES: tuple[tuple[int, ...], ...] = (
    _HARD_CODED_SECRETS,
    (89, 564, 943),  # query injection
    (78, 77, 88),  # command injection
    (94, 95, 96, 917, 1336),  # code and template injection
    (79, 80, 83, 87, 116),  # cross-site scripting
    (22, 23, 35, 36, 73, 98),  # path traversal
    (327, 326, 328, 916, 759, 760, 757, 310),  # weak ciphers and hashes
    (330, 338, 331, 334, 335, 337, 340),  # weak randomness
    (489, 215, 11),  # debug mode
    (862, 306, 284, 285, 863, 639, 425, 566, 269),  # access control
    (287, 288, 290, 302, 303, 304, 1390, 306),  # authentication
    (565, 784, 807, 472, 602, 287),  # trust in what the client holds
    (614, 1004, 1275),  # cookie flags
    (312, 256, 257, 313, 315, 522, 922),  # storage in plain text
    (200, 209, 201, 213, 359, 497, 538, 548, 215),  # exposed information
    (532, 200),  # secrets in logs
    (942, 346),  # cross-origin policy
    (611, 776, 827),  # XML entities
    (295, 297, 296, 599, 322),  # certificate checks
    (319, 311, 523),  # transport in plain text
    (347, 345),  # signature checks
    (400, 770, 1333, 409, 834, 1088),  # exhausted resources
    (307, 799, 770),  # rate limits
    (362, 367, 366, 364),  # races
    (377, 378, 379),  # temporary files
    (732, 276, 277, 250),  # permissions
    (117, 93),  # log injection
    (113, 93, 644),  # header injection
    (384, 488),  # session fixation
    (915, 1321),  # mass assignment
    (703, 390, 391, 252, 248, 396, 754, 755),  # error handling
    (404, 401, 772, 775),  # leaked resources
    (119, 120, 121, 122, 125, 787, 788),  # memory bounds
    (190, 191, 680, 681),  # integer overflow
    (476, 690),  # null pointers
    (829, 494, 1357, 830, 353),  # unverified third-party code
    (1104, 1395, 937, 1035),  # vulnerable dependencies
    (693, 1021, 16),  # missing protective headers
    (489, 215, 942, 614, 1004, 16, 1188),  # insecure configuration
    (798, 256, 312, 522),  # a password that is both hard-coded and in plain text
    (502, 94),  # deserialisation that runs code
    (565, 807, 284),  # access decided by a cookie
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
