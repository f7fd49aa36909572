"""Which phases build on which. Needs point only to lower ordinals, and the graph is kept shallow for fan-out."""

from functools import cache

_SCOUTS = (1, 2, 3, 4, 5)
_THREAT_MODEL = 6
_SCANNERS = (21, 22, 23)
_GENERAL_REVIEWS = (7, 8, 9, 10, 62, 66, 67, 68)
_SECURITY_REVIEWS = (24, 25, 26, 27, 29, 32, *range(34, 55))

_NEEDS: dict[int, tuple[int, ...]] = {
    **dict.fromkeys((_THREAT_MODEL, *_GENERAL_REVIEWS), _SCOUTS),
    **dict.fromkeys(_SECURITY_REVIEWS, (_THREAT_MODEL, *_SCANNERS)),
    # Variants, false alarms and reachability are judged on what came before.
    28: tuple(range(1, 28)),
    30: (*range(1, 28), 29),
    31: tuple(range(1, 31)),
    # These two review what the scanner before them has found.
    56: (*_SCOUTS, 55),
    61: (*_SCOUTS, 60),
    # From here on, the work is on the whole ledger.
    63: tuple(range(1, 63)),
    64: (63,),
    65: (64,),
    69: (64, 66, 67, 68),
    70: (65, 69),
    71: (65, 69),
}


def needs(ordinal: int) -> tuple[int, ...]:
    return _NEEDS.get(ordinal, ())


@cache
def all_needs(ordinal: int) -> frozenset[int]:
    """Direct and indirect."""
    return frozenset(needs(ordinal)).union(*map(all_needs, needs(ordinal)))
