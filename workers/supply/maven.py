"""`pom.xml`, with the properties and managed versions of the parents and imported POMs that are in the tree."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from attrs import define

from workers.supply.model import LONGEST_NAME, Package, ParsedManifest, ProjectMetadata, checked
from workers.supply.xml_lines import line_of, parse_xml, text_of

_PROPERTY = re.compile(r"\$\{([^{}]*)\}")
_EXACT = re.compile(r"(?!LATEST$|RELEASE$)(\w[\w.+-]*(?<!\+))|\[(\w[\w.+-]*)\]")
_DEEPEST = 12
"""Of parents, of imports, and of properties that name each other."""
_MOST_IMPORTS = 200


@define(kw_only=True)
class Pom(ParsedManifest):
    """It has no packages until `resolve` has seen the others."""

    root: Element


class _Value(NamedTuple):
    text: str
    at: tuple[str, int]


class _Dependency(NamedTuple):
    name: str
    version: _Value | None
    scope: str
    line: int


def exact_version(spelled: str) -> str | None:
    exact = _EXACT.fullmatch(spelled)
    return exact and (exact[1] or exact[2])


def read_pom(text: str) -> Pom:
    root = parse_xml(text)
    if root.tag != "project":
        raise ValueError("it has no <project> element")
    version = exact_version(_inherited(root, "version"))
    licence = text_of(root, "licenses/license/name") or None
    return Pom(root=root, project=ProjectMetadata(name=_name(root), version=version, licence=licence))


def resolve(readings: Mapping[str, ParsedManifest]) -> None:
    tree = _Tree({path: reading.root for path, reading in readings.items() if isinstance(reading, Pom)})
    for path in tree.roots:
        try:
            readings[path].packages = list(map(checked, tree.packages(path)))
        except ValueError as error:
            readings[path].gap = str(error)


def _inherited(root: Element, tag: str) -> str:
    return text_of(root, tag) or text_of(root, f"parent/{tag}")


def _name(element: Element) -> str:
    return f"{_inherited(element, 'groupId')}:{text_of(element, 'artifactId')}"


class _Tree:
    def __init__(self, roots: Mapping[str, Element]) -> None:
        self.roots = roots
        self._paths: dict[str, list[str]] = {}
        for path, root in roots.items():
            self._paths.setdefault(_name(root), []).append(path)

    def packages(self, path: str) -> Iterator[Package]:
        """A parent's dependencies are listed with the parent, and again where a child gives them another version."""
        lineage = self._lineage(path)
        values, managed = self._properties(lineage), self._managed(path)
        for owner in lineage:
            for each in self._dependencies(owner, "dependencies/dependency", values):
                default = managed.get(each.name, each)
                version = each.version or default.version
                spelled = version.text if version else ""
                is_overridden = version is not None and version.at[0] == path
                if (owner == path or is_overridden) and not self._find(each.name, spelled):
                    exact = exact_version(spelled)
                    yield Package(
                        ecosystem="maven",
                        name=each.name,
                        version=exact,
                        wanted="" if exact else spelled,
                        dev=(each.scope or default.scope) == "test",
                        file=path,
                        line=version.at[1] if version and owner != path else each.line,
                        declared_at=version.at if version else None,
                    )

    def _find(self, name: str, version: str) -> str | None:
        """The POM of the tree that is this artifact. Another release of it comes from a registry."""
        for path in self._paths.get(name, ()):
            own = _inherited(self.roots[path], "version")
            if version in ("", own) or "${" in own + version:
                return path
        return None

    def _lineage(self, path: str) -> list[str]:
        lineage = [path]
        while (parent := self.roots[lineage[-1]].find("parent")) is not None and len(lineage) < _DEEPEST:
            relative = text_of(parent, "relativePath") or ".."
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(lineage[-1]), relative))
            named = [beside, posixpath.normpath(f"{beside}/pom.xml")]
            found = next((each for each in named if each in self._paths.get(_name(parent), ())), None)
            found = found or self._find(_name(parent), text_of(parent, "version"))
            if found is None or found in lineage:
                break
            lineage.append(found)
        return lineage

    def _properties(self, lineage: Sequence[str]) -> dict[str, _Value]:
        """A child's win over its parent's, and a profile's count only where nothing else defines them."""
        values = {
            element.tag: _Value((element.text or "").strip(), (path, line_of(element)))
            for place in ("profiles/profile/properties/*", "properties/*")
            for path in reversed(lineage)
            for element in self.roots[path].iterfind(place)
        }
        root, at = self.roots[lineage[0]], (lineage[0], 1)
        for tag in ("groupId", "artifactId", "version"):
            for prefix in ("project", "pom"):
                values[f"{prefix}.{tag}"] = _Value(_inherited(root, tag), at)
            values[f"project.parent.{tag}"] = _Value(text_of(root, f"parent/{tag}"), at)
        return values

    def _managed(self, path: str) -> dict[str, _Dependency]:
        """What a POM or its parents state wins over what they import, and an earlier import over a later."""
        managed: dict[str, _Dependency] = {}
        waiting, seen = [path], set[str]()
        while waiting and len(seen) < _MOST_IMPORTS:
            if (current := waiting.pop(0)) in seen:
                continue
            seen.add(current)
            lineage, imports = self._lineage(current), []
            values = self._properties(lineage)
            for owner in lineage:
                for each in self._dependencies(owner, "dependencyManagement/dependencies/dependency", values):
                    if each.scope != "import":
                        managed.setdefault(each.name, each)
                    elif imported := self._find(each.name, each.version.text if each.version else ""):
                        imports.append(imported)
            waiting[:0] = imports
        return managed

    def _dependencies(self, path: str, place: str, values: Mapping[str, _Value]) -> Iterator[_Dependency]:
        root = self.roots[path]
        for element in (*root.iterfind(place), *root.iterfind(f"profiles/profile/{place}")):
            fields = {
                child.tag: _expanded(_Value((child.text or "").strip(), (path, line_of(child))), values)
                for child in element
            }
            group, artifact, scope = (fields[tag].text if tag in fields else "" for tag in _NAMING_TAGS)
            line = fields["artifactId"].at[1] if artifact else line_of(element)
            version = fields.get("version")
            if "${" in group + artifact:
                # Under a name that is not the real one, it would pass for a package with no advisory.
                version = _Value("unresolved name", (path, line))
            yield _Dependency(f"{group}:{artifact}", version if version and version.text else None, scope, line)


_NAMING_TAGS = ("groupId", "artifactId", "scope")


def _expanded(value: _Value, values: Mapping[str, _Value]) -> _Value:
    """A value that is one property takes that property's place, which is where an upgrade belongs."""
    for _ in range(_DEEPEST):
        if len(value.text) > LONGEST_NAME or "${" not in value.text:
            break
        if (whole := _PROPERTY.fullmatch(value.text)) and whole[1] in values:
            value = values[whole[1]]
        else:
            value = value._replace(text=_PROPERTY.sub(lambda each: values.get(each[1], each)[0], value.text))
    return value._replace(text=value.text[: LONGEST_NAME + 1])
