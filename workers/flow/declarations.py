"""What a class says by declaring its fields."""

import ast
from collections.abc import Sequence

from workers.flow.catalogue import Catalogue

_GENERATE_INIT = frozenset({"dataclasses.dataclass", "attrs.define", "attrs.frozen", "attr.define", "attr.frozen"})


def scalars_of(catalogue: Catalogue, node: ast.ClassDef, name: str, bases: Sequence[str]) -> list[str]:
    """The class if it is an enumeration, or else its fields that a validating framework lets hold no free text."""
    if any(base.startswith("enum.") for base in bases):
        return [name]
    fields = _fields(node).items()
    return [f"{name}.{field}" for field, line in fields if catalogue.says("scalar_type", ast.unparse(line.annotation))]


def generated_methods(node: ast.ClassDef, decorators: Sequence[str]) -> list[ast.stmt]:
    """The `__init__` of a data class. One with no methods needs none: its instances carry what they were made from."""
    if _GENERATE_INIT.isdisjoint(decorators):
        return []
    fields = _fields(node)
    methods = {member.name for member in node.body if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef)}
    if not (fields and methods) or "__init__" in methods:
        return []
    stores = "".join(f"\n self.{field} = {field}" for field in fields)
    (init,) = ast.parse(f"def __init__(self, {', '.join(fields)}):{stores}").body
    for part in ast.walk(init):
        ast.copy_location(part, node.body[0])
    return [init]


def _fields(node: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    lines = (line for line in node.body if isinstance(line, ast.AnnAssign))
    return {line.target.id: line for line in lines if isinstance(line.target, ast.Name)}
