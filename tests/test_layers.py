"""What import-linter cannot see: the picture in the manual, and imports that are written as strings."""

import ast
import re
import tomllib

import grimp
import pytest

import orchestrator
from tests.support.programs import ROOT

CONFIGURATION = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
PACKAGES = CONFIGURATION["root_packages"]
LAYERS = {
    each.get("containers", [""])[0]: each["layers"] for each in CONFIGURATION["contracts"] if each["type"] == "layers"
}
"""By the package that they divide. Those of the four packages themselves are under the empty name."""
LAZY_NAMES = set(orchestrator.__all__) - {"events", "plugins", "sync"}


def test_the_picture_shows_the_layers_of_the_contracts():
    picture = (ROOT / "docs/architecture.md").read_text().partition("## Layers")[2].split("```")[1]
    drawn = {"": []}
    for row in picture.strip().splitlines():
        names = re.split(r" {2,}", row.strip())[0]
        if row.startswith(" "):
            drawn.setdefault(drawn[""][-1], []).append(names)
        else:
            drawn[""].append(names)
    assert drawn == LAYERS


def named_in_strings(source, modules):
    """`f"package.{name}"` counts as naming each module of that package whose name is a string of the same file."""
    strings = {node.value for node in ast.walk(ast.parse(source)) if isinstance(getattr(node, "value", None), str)}
    prefixes = {text for text in strings if text.endswith(".") and text[:-1] in modules}
    spelled = {text.partition(":")[0] for text in strings if "." in text}
    return modules & (spelled | {prefix + text for prefix in prefixes for text in strings})


@pytest.fixture(scope="module")
def sources():
    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    named = {".".join(file.relative_to(ROOT).with_suffix("").parts): file for file in files}
    return {name.removesuffix(".__init__"): file.read_text() for name, file in named.items()}


def test_modules_named_in_strings_keep_to_the_layers_and_close_no_cycle(sources):
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    modules = {module for module in graph.modules if module in sources}
    hidden = {(module, named) for module in modules for named in named_in_strings(sources[module], modules) - {module}}
    assert {
        ("orchestrator.cli.main", "orchestrator.cli.run"),
        ("workers.agents.registry", "workers.agents.api"),
    } < hidden
    for importer, imported in hidden:
        graph.add_import(importer=importer, imported=imported)
    for imported in graph.find_modules_directly_imported_by("orchestrator"):
        graph.remove_import(importer="orchestrator", imported=imported)

    for package, rows in LAYERS.items():
        layers = [set(row.split(" | ")) for row in rows]
        assert graph.find_illegal_dependencies_for_layers(layers, containers={package} if package else None) == set()
    packages = filter(graph.find_children, graph.modules)
    assert [breaker for package in packages for breaker in graph.nominate_cycle_breakers(package)] == []


def test_no_module_takes_a_public_name_from_the_top_package(sources):
    """They are looked up lazily, so the contracts would not see who uses them."""
    taken = {
        f"{module} takes {alias.name}"
        for module, source in sources.items()
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and node.module == "orchestrator")
        for alias in node.names
        if alias.name == "orchestrator" or (isinstance(node, ast.ImportFrom) and alias.name in LAZY_NAMES)
    }
    assert taken == set()
