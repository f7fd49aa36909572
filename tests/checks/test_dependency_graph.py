"""What brings a package in, and where its version is written."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator

from tests.checks.test_manifests import bill_of
from workers.contract.dependency import Dependency
from workers.contract.finding import Finding, Severity
from workers.supply.cyclonedx_out import to_cyclonedx
from workers.supply.upgrades import NoUpgradeError, manifest_to_change, upgraded

# In each, the project needs `web`, which needs `shared`. Its tool `lint` needs `shared` and `rules`.
NPM = '{"dependencies": {"web": "^1"}, "devDependencies": {"lint": "^1"}}'
NEEDS = {"web": ["shared"], "lint": ["shared", "rules"], "shared": [], "rules": []}
TOOLS = ("lint", "rules")


def each(template, need, separator=""):
    return "".join(
        template.format(name=name, needs=separator.join(need.format(one) for one in needs))
        for name, needs in NEEDS.items()
    )


GRAPHS = {
    "npm": {
        "package-lock.json": json.dumps(
            {
                "packages": {"": json.loads(NPM)}
                | {
                    f"node_modules/{name}": {
                        "version": "1.0.0",
                        "dev": name in TOOLS,
                        "dependencies": dict.fromkeys(needs, "^1"),
                    }
                    for name, needs in NEEDS.items()
                }
            }
        )
    },
    "yarn": {
        "package.json": NPM,
        "yarn.lock": each('{name}@^1:\n  version "1.0.0"\n  dependencies:\n{needs}\n', '    {} "^1"\n'),
    },
    "berry": {
        "package.json": NPM,
        "yarn.lock": each('"{name}@npm:^1":\n  version: 1.0.0\n  dependencies:\n{needs}\n', '    {}: "npm:^1"\n'),
    },
    "pnpm": {
        "pnpm-lock.yaml": "importers:\n  .:\n    dependencies: {web: {version: 1.0.0(peer@2.0.0)}}\n"
        "    devDependencies: {lint: {version: 1.0.0}}\npackages:\n"
        + each("  {name}@1.0.0: {{}}\n", "")
        + "snapshots:\n"
        + each("  {name}@1.0.0:\n    dependencies: {{{needs}}}\n", "{}: 1.0.0", ", ").replace(
            "web@1.0.0", "web@1.0.0(peer@2.0.0)"
        )
    },
    "cargo": {
        "Cargo.toml": '[dependencies]\nweb = "1"\n[dev-dependencies]\nlint = "1"\n',
        "Cargo.lock": '[[package]]\nname = "app"\nversion = "1.0.0"\ndependencies = ["web", "lint"]\n'
        + each(
            '[[package]]\nname = "{name}"\nversion = "1.0.0"\nsource = "r"\ndependencies = [{needs}]\n', '"{}"', ","
        ),
    },
    "poetry": {
        "pyproject.toml": '[tool.poetry.dependencies]\nweb = "^1"\n[tool.poetry.dev-dependencies]\nlint = "^1"\n',
        "poetry.lock": each(
            '[[package]]\nname = "{name}"\nversion = "1.0.0"\n[package.dependencies]\n{needs}', '{} = "*"\n'
        ),
    },
    "bundler": {
        "Gemfile": "gem 'web'\ngem 'lint', group: :test\n",
        "Gemfile.lock": "GEM\n  specs:\n"
        + each("    {name} (1.0.0)\n{needs}", "      {}\n")
        + "\nDEPENDENCIES\n  web\n  lint\n",
    },
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_a_lock_file_tells_what_brings_each_package_in(tmp_path, kind):
    bill = bill_of(tmp_path, GRAPHS[kind])
    assert {package.name: (package.direct, package.via, package.dev) for package in bill.packages} == {
        "web": (True, (), False),
        "lint": (True, (), True),
        "shared": (False, ("lint", "web"), False),
        "rules": (False, ("lint",), True),
    }
    document = to_cyclonedx(bill, [])
    names = {component["bom-ref"]: component["name"] for component in document["components"]} | {"project": "app"}
    graph = {names[node["ref"]]: {names[ref] for ref in node["dependsOn"]} for node in document["dependencies"]}
    assert graph == {"app": {"web", "lint"}} | {name: set(needs) for name, needs in NEEDS.items()}


def test_what_an_unseen_project_may_ship_is_not_for_development(tmp_path):
    files = GRAPHS["yarn"] | {"package.json": '{"devDependencies": {"lint": "^1"}}'}
    assert {package.name for package in bill_of(tmp_path, files).packages if package.dev} == {"lint", "rules"}


def test_a_git_fork_is_not_the_registrys_package(tmp_path):
    resolved = "git+https://me:hunter2" + "@host.invalid/me/a.git#abc"
    lock = {"packages": {"node_modules/a": {"version": "1.0.0", "resolved": resolved}}}
    [component] = to_cyclonedx(bill_of(tmp_path, {"package-lock.json": json.dumps(lock)}), [])["components"]
    assert component["purl"].replace("%2F", "/") == "pkg:npm/a@1.0.0?vcs_url=git%2Bhttps://host.invalid/me/a.git%23abc"


def pom(name, body, parent=""):
    parent = parent and f"<parent><groupId>own</groupId><artifactId>{parent}</artifactId><version>1</version></parent>"
    return (
        f"<project>{parent}<groupId>own</groupId><artifactId>{name}</artifactId><version>1</version>\n{body}</project>"
    )


def needs(*specs, managed=False):
    tags = ("groupId", "artifactId", "version", "scope")
    rows = (
        "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, spec.split(), strict=False)) for spec in specs
    )
    listed = "<dependencies>" + "".join(f"<dependency>{row}</dependency>\n" for row in rows) + "</dependencies>"
    return f"<dependencyManagement>{listed}</dependencyManagement>" if managed else listed


def test_maven_versions_come_from_parents_and_imports_in_the_tree(tmp_path):
    properties = "<properties><a>1.0</a><b>1.0</b><loop>${loop}x</loop></properties>\n"
    files = {
        "pom.xml": pom("root", properties + needs("g a ${a}", "g b ${b}", "own bom 1 import", managed=True)),
        "bom/pom.xml": pom("bom", needs("g a 9.0", "g c 3.0", managed=True)),
        "app/pom.xml": pom(
            "app",
            "<properties><b>2.0</b></properties>\n"
            + needs("g a", "g b", "g c", "g outside", "g d ${loop}", "${what} e 1.0", "own bom ${project.version}"),
            parent="root",
        ),
    }
    bill = bill_of(tmp_path, files)
    assert [(package.name, package.version) for package in bill.packages] == [
        *[("g:a", "1.0"), ("g:b", "2.0"), ("g:c", "3.0")],
        *[("g:outside", None), ("g:d", None), ("${what}:e", None)],
    ]
    assert [package.declared_at for package in bill.packages[:3]] == [
        ("pom.xml", 2),
        ("app/pom.xml", 2),
        ("bom/pom.xml", 3),
    ]
    document = to_cyclonedx(bill, [])
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(document)) is None
    assert ("g", "a", "pkg:maven/g/a@1.0") in [(c["group"], c["name"], c["purl"]) for c in document["components"]]


def finding_for(tmp_path, files, upgrade="2.1.0"):
    bill = bill_of(tmp_path, files)
    package = next(
        each for each in (*bill.toolchains, *bill.packages) if each.version and each.version.endswith("1.0.0")
    )
    manifest, line = package.declared_at or (None, None)
    dependency = Dependency(
        ecosystem=package.ecosystem,
        name=package.name,
        version=package.version,
        upgrade=upgrade and "v" * package.version.startswith("v") + upgrade,
        manifest=manifest,
        manifest_line=line,
    )
    return [Finding(title="", severity=Severity.NOTE, file=package.file, dependency=dependency)]


UV = {"uv.lock": '[[package]]\nname = "a-b"\nversion = "1.0.0"\n'}
NPM_LOCK = {"package-lock.json": '{"packages": {"node_modules/a": {"version": "1.0.0"}}}'}
CRATES = {"Cargo.lock": '[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "r"\n'}
GEMS = {"Gemfile.lock": "GEM\n  specs:\n    a (1.0.0)\n"}
CARGO_UPDATE = "cargo update a@1.0.0 --precise 2.1.0"
BUNDLE = "bundle lock --conservative --update a"
UV_LOCK = "uv lock --upgrade-package a-b"


# In each text, `«old|new»` marks the change.
@pytest.mark.parametrize(
    ("path", "text", "others", "command"),
    [
        ("requirements.txt", "x==1.0.0a\r\nA_B[c] «== 1.0.0|== 2.1.0» ; os_name=='nt'  # 1.0.0\r\n", {}, None),
        ("pyproject.toml", '[project]\ndependencies = ["a-b-c", "a.b«>=1,<2,!=1.5|>=2.1.0,!=1.5»"]', UV, UV_LOCK),
        ("pyproject.toml", '[project]\ndependencies = [\n"a-b«|>=2.1.0»"]', UV, UV_LOCK),
        ("pyproject.toml", '[tool.poetry.dependencies]\na-b = {version = "^«1.0|2.1.0»"}', UV, UV_LOCK),
        (
            "package.json",
            '{"dependencies": {"ba": "1", "a": "~«1.0.0|2.1.0»"}}',
            NPM_LOCK,
            "npm install --package-lock-only",
        ),
        ("package.json", '{"dependencies": {\n"a": "«1.x|^2.1.0»"}}', NPM_LOCK, "npm install --package-lock-only"),
        ("Cargo.toml", '[dependencies]\na = { features = ["x"], version = "«1|2.1.0»" }', CRATES, CARGO_UPDATE),
        ("Cargo.toml", '[dependencies.a]\nfeatures = ["x"]\nversion = "«1|2.1.0»"', CRATES, CARGO_UPDATE),
        ("go.mod", "module m\nrequire x.invalid/a v«1.0.0|2.1.0» // indirect\n", {}, "go mod tidy"),
        ("go.mod", "module m\ngo 0.9\ntoolchain go«1.0.0|2.1.0»\n", {}, "go mod tidy"),
        ("Gemfile", "gem 'a', «'~> 1.0', '>= 1.0.0'|'~> 2.1.0'», require: false\n", GEMS, BUNDLE),
        ("Gemfile", 'gem "a"«|, ">= 2.1.0"»\n', GEMS, BUNDLE),
        ("pom.xml", pom("app", "<properties><v>«1.0.0|2.1.0»</v></properties>\n" + needs("g a ${v}")), {}, None),
        (
            "gradle/libs.versions.toml",
            '[versions]\nv = "«1.0.0|2.1.0»"\n[libraries]\na = {module = "g:a", version.ref = "v"}',
            {},
            None,
        ),
        ("A.csproj", '<Project>\n<PackageReference Include="A" Version="«1.0.0|2.1.0»"/></Project>', {}, None),
    ],
)
def test_an_upgrade_changes_the_version_and_nothing_else(tmp_path, path, text, others, command):
    start, rest = text.split("«")
    change, end = rest.split("»")
    before, after = (start + part + end for part in change.split("|"))
    findings = finding_for(tmp_path, others | {path: before.encode()})
    upgrade = upgraded(findings, before)
    assert (manifest_to_change(findings), upgrade.text, upgrade.command) == (path, after, command)


def test_a_transitive_package_needs_only_the_command(tmp_path):
    upgrade = upgraded(finding_for(tmp_path, {"web/" + name: text for name, text in NPM_LOCK.items()}), "text")
    assert (upgrade.text, upgrade.command, upgrade.folder) == ("text", "npm update a", "web")


@pytest.mark.parametrize(
    ("upgrade", "text", "cause"),
    [(None, "a==1.0.0", "no fixed version"), ("2\n-e .", "a==1.0.0", "by hand"), ("2", "b==1.0.0", "has changed")],
)
def test_an_upgrade_that_cannot_be_written_says_why(tmp_path, upgrade, text, cause):
    with pytest.raises(NoUpgradeError, match=cause):
        upgraded(finding_for(tmp_path, {"requirements.txt": "a==1.0.0"}, upgrade), text)
