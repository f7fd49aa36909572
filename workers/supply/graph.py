"""A lock file's dependency graph: which packages are direct, what brings the others in, and which only tools need."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from attrs import evolve

from workers.supply.model import Package, ParsedManifest


def reachable(roots: Iterable[str], edges: Mapping[str, Iterable[str]]) -> set[str]:
    found, waiting = set(), list(roots)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += edges.get(node, ())
    return found


def linked(lock: ParsedManifest, declared: Sequence[Package]) -> list[Package]:
    """The lock file's packages, with what its graph and the manifests that it serves say of each."""
    by_spelling: dict[str, set[str]] = defaultdict(set)
    for package in lock.packages:
        for spelling in (package.name.lower(), str(package).lower()):
            by_spelling[spelling].add(str(package))
    edges: dict[str, set[str]] = defaultdict(set)
    for package in lock.packages:
        edges[str(package)].update(found for need in package.needs or () for found in by_spelling[need.lower()])

    marked = {str(package) for package in lock.packages if package.direct}
    asked: dict[str, list[Package]] = defaultdict(list)
    for wish in declared:
        chosen = lock.resolutions.get(f"{wish.name}@{wish.version or wish.wanted}")
        for found in [chosen] if chosen else by_spelling[str(wish).lower()] or by_spelling[wish.name.lower()]:
            asked[found].append(wish)
    direct = marked or set(asked)
    via = defaultdict(set)
    for root in direct:
        for found in reachable([root], edges) - direct:
            via[found].add(root.partition(" ")[0])
    dev = set() if any(package.dev for package in lock.packages) else _for_development(direct, asked, edges, lock)

    def completed(package: Package) -> Package:
        name = str(package)
        wishes = sorted(asked[name] if name in direct else (), key=lambda wish: not (wish.version or wish.wanted))
        return evolve(
            package,
            needs=None if package.needs is None else tuple(sorted(edges[name])),
            direct=name in direct,
            via=tuple(sorted(via[name])),
            dev=package.dev or name in dev,
            declared_at=wishes[0].declared_at if wishes else None,
        )

    return list(map(completed, lock.packages))


def _for_development(
    direct: set[str], asked: Mapping[str, list[Package]], edges: Mapping[str, set[str]], lock: ParsedManifest
) -> set[str]:
    """What only development tools lead to. A package that nothing known leads to may ship, and so may all it needs."""
    if any(package.needs is None for package in lock.packages):
        return set()
    tools = {name for name in direct if asked[name] and all(wish.dev for wish in asked[name])}
    unexplained = edges.keys() - reachable(direct, edges)
    return reachable(tools, edges) - reachable((direct - tools) | unexplained, edges)
