"""Reading manifests and lock files into a bill of materials."""

import json

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from hypothesis import given
from hypothesis import strategies as st

from tests.support.repos import write_files
from workers.supply.bill import READERS, read_bill
from workers.supply.cyclonedx_in import from_cyclonedx
from workers.supply.cyclonedx_out import to_cyclonedx
from workers.supply.names import format_of

# For each file: its text, and each package as `name version line`, with a star if it is for development only.
SAMPLES = {
    "requirements.txt": (
        (
            "# web\n--index-url https://x.invalid/simple\nFlask_Login[extra] == 0.6.3 ; python_version>'3'  # why\n"
            "jinja2==3.1.2 \\\n    --hash=sha256:00\nrequests>=2\ndjango==4.*\n-e .\n"
            "git+https://host.invalid/a.git#egg=tool\n"
        ),
        "flask-login 0.6.3 3, jinja2 3.1.2 4, requests None 6, django None 7, tool None 9",
    ),
    "requirements/test.in": ("pytest==8.0.0\n", "pytest 8.0.0 1*"),
    "pyproject.toml": (
        (
            '[project]\nname = "app"\ndependencies = [\n  "attrs==23.1.0",\n]\n[project.optional-dependencies]\n'
            'all = ["app[x]", "rich"]\n[dependency-groups]\nqa = ["ruff", {include-group = "x"}]\n'
        ),
        "attrs 23.1.0 4, rich None 7, ruff None 9*",
    ),
    "poetry/pyproject.toml": (
        (
            '[tool.poetry.dependencies]\npython = "^3.11"\nhttpx = "0.27.0"\nown = {path = "../own"}\n'
            '[tool.poetry.group.dev.dependencies]\nmypy = {version = "^1"}\n'
        ),
        "httpx 0.27.0 3, mypy None 6*",
    ),
    "setup.py": (
        (
            'import setuptools\nBASE = ["six==1.16.0"]\nsetuptools.setup(install_requires=BASE + ["idna"],\n'
            '    extras_require={"test": ["nose"]})\n'
        ),
        "six 1.16.0 2, idna None 3, nose None 4*",
    ),
    "setup.cfg": ("[options]\ninstall_requires =\n    click==8.1.0\n    toml\n", "click 8.1.0 3, toml None 4"),
    "Pipfile": ('[packages]\nflask = "==2.0.0"\n[dev-packages]\nblack = "*"\n', "flask 2.0.0 2, black None 4*"),
    "Pipfile.lock": (
        '{"_meta": {},\n"default": {"flask": {"version": "==2.0.0"}},\n"develop": {"black": {"version": "==24.1"}}}',
        "flask 2.0.0 2, black 24.1 3*",
    ),
    "poetry.lock": (
        (
            '[[package]]\nname = "A.b"\nversion = "1"\ngroups = ["main"]\n[package.dependencies]\nc = "*"\n'
            '[[package]]\nname = "c"\nversion = "2"\ngroups = ["dev"]\n'
        ),
        "a-b 1 2, c 2 8*",
    ),
    "uv.lock": (
        (
            '[[package]]\nname = "app"\nsource = {editable = "."}\ndependencies = [{ name = "a" }]\n'
            '[[package]]\nname = "a"\nversion = "1"\ndependencies = [{ name = "b" }]\n'
            '[[package]]\nname = "b"\nversion = "2"\n[[package]]\nname = "tool"\nversion = "3"\n'
        ),
        "a 1 6, b 2 10, tool 3 13*",
    ),
    "pylock.toml": ('[[packages]]\nname = "a"\nversion = "1"\n', "a 1 2"),
    "package.json": (
        (
            '{"scripts": {"jest": "jest"},\n"dependencies": {"@s/a": "1.2.3", "b": "npm:c@^2", "d": "workspace:*"},\n'
            '"devDependencies": {"jest": "^29"}}'
        ),
        "@s/a 1.2.3 2, c None 2, jest None 3*",
    ),
    "package-lock.json": (
        (
            '{"packages": {"": {"name": "app"},\n"node_modules/a": {"version": "1.0.0"},\n'
            '"node_modules/a/node_modules/@s/b": {"version": "2.0.0", "dev": true},\n'
            '"node_modules/own": {"link": true}, "packages/own": {"version": "0.1.0"}}}'
        ),
        "a 1.0.0 2, @s/b 2.0.0 3*",
    ),
    "npm-shrinkwrap.json": (
        '{"dependencies": {"a": {"version": "1.0.0",\n"dependencies": {"JSONStream": {"version": "2.0.0"}}}}}',
        "a 1.0.0 1, JSONStream 2.0.0 2",
    ),
    "yarn.lock": (
        '# yarn lockfile v1\n\n"@s/a@^1", "@s/a@^1.1":\n  version "1.2.0"\n\n"b@npm:c@^2":\n  version "2.0.0"\n',
        "@s/a 1.2.0 3, c 2.0.0 6",
    ),
    "berry/yarn.lock": (
        '__metadata:\n  version: 8\n\n"a@npm:^1":\n  version: 1.2.0\n\n"x@workspace:.":\n  version: 0.0.0-use.local\n',
        "a 1.2.0 4",
    ),
    "pnpm-lock.yaml": (
        "packages:\n  '@s/a@1.0.0': {}\n  /b@2.0.0(c@1.0.0):\n    dev: true\n  /snake_case/3.0.0_c@1.0.0: {}\n",
        "@s/a 1.0.0 2, b 2.0.0 3*, snake_case 3.0.0 5",
    ),
    "go.mod": (
        (
            "module x.invalid/app\ngo 1.22\nrequire (\n\tx.invalid/A/b v1.0.0 // indirect\n\tx.invalid/old v1.0.0\n"
            "\tx.invalid/own v0.0.0\n)\nreplace x.invalid/old => x.invalid/new v1.1.0\nreplace x.invalid/own => ../o\n"
            "exclude x.invalid/bad v1.0.0\n"
        ),
        "x.invalid/A/b v1.0.0 4, x.invalid/new v1.1.0 8",
    ),
    "Cargo.toml": (
        (
            '[dependencies]\nserde = "1.0.1"\nr = {package = "rand", version = "=0.8.5"}\nown = {path = "x"}\n'
            '[target.unix.dev-dependencies]\nlibc = "0.2"\n'
        ),
        "serde None 2, rand 0.8.5 3, libc None 6*",
    ),
    "Cargo.lock": (
        '[[package]]\nname = "app"\nversion = "0.1.0"\n[[package]]\nname = "a"\nversion = "1.0.0"\nsource = "x"\n',
        "a 1.0.0 5",
    ),
    "pom.xml": (
        (
            '<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">\n'
            "<properties><v>1.2</v><w>${v}.3</w></properties><dependencies>\n"
            "<dependency><groupId>g</groupId><artifactId>a</artifactId><version>${w}</version></dependency>\n"
            "<dependency><groupId>g</groupId><artifactId>b</artifactId><version>[1,2)</version></dependency>\n"
            "<dependency><groupId>g</groupId><artifactId>c</artifactId><scope>test</scope></dependency>\n"
            "</dependencies></project>"
        ),
        "g:a 1.2.3 4, g:b None 5, g:c None 6*",
    ),
    "build.gradle": (
        (
            "def v = '1.0'\ndependencies {\n  implementation \"g:a:$v\"\n  // api 'g:old:1'\n  api project(':own')\n"
            "  testImplementation group: 'g', name: 'b', version: '2.0'\n  runtimeOnly 'g:c:1.+'\n}\n"
        ),
        "g:a 1.0 3, g:b 2.0 6*, g:c None 7",
    ),
    "build.gradle.kts": ('dependencies {\n  api(platform("g:a:1.0"))\n  implementation(libs.b)\n}\n', "g:a 1.0 2"),
    "gradle.lockfile": (
        "# generated\ng:a:1.0=runtimeClasspath,testRuntimeClasspath\ng:b:2.0=testCompileClasspath\nempty=x\n",
        "g:a 1.0 2, g:b 2.0 3*",
    ),
    "gradle/libs.versions.toml": (
        (
            '[versions]\nv = "1.0"\n[libraries]\na = { module = "g:a", version.ref = "v" }\nb = "g:b:2.0"\n'
            'c = { group = "g", name = "c" }\n'
        ),
        "g:a 1.0 4, g:b 2.0 5, g:c None 6",
    ),
    "Gemfile": (
        "gem 'a', '1.0'\ngroup :development, :test do\n  gem 'b', '~> 2'\n\n  gem 'c'\nend\ngem 'd'\ngem 'e',path:''",
        "a 1.0 1, b None 3*, c None 5*, d None 7",
    ),
    "Gemfile.lock": (
        "PATH\n  specs:\n    own (1)\n\nGEM\n  specs:\n    a (1.0-x86_64-linux)\n      b (>= 1)\n    b (2.0.rc1)\n",
        "a 1.0 7, b 2.0.rc1 9",
    ),
    "composer.json": (
        '{"require": {"php": "^8",\n"v/a": "1.0.0"},\n"require-dev": {"v/b": "^2"}}',
        "v/a 1.0.0 2, v/b None 3*",
    ),
    "composer.lock": (
        '{"packages": [\n{"name": "v/a", "version": "v1.0.0"}],\n"packages-dev": [{"name": "v/b", "version": "2.0"}]}',
        "v/a v1.0.0 2, v/b 2.0 3*",
    ),
    "App.csproj": (
        (
            "<Project><PropertyGroup><V>1.0</V></PropertyGroup><ItemGroup>\n"
            '<PackageReference Include="A" Version="$(V)"/>\n'
            '<PackageReference Include="B"><Version>2.*</Version></PackageReference></ItemGroup></Project>'
        ),
        "A 1.0 2, B None 3",
    ),
    "Directory.Packages.props": ('<Project>\n<PackageVersion Include="A" Version="1.0"/></Project>', "A 1.0 2"),
    "packages.config": (
        '<packages>\n<package id="A" version="1.0" developmentDependency="true"/></packages>',
        "A 1.0 2*",
    ),
    "packages.lock.json": (
        '{"dependencies": {"net8.0": {\n"A": {"type": "Direct", "resolved": "1.0"}, "own": {"type": "Project"}}}}',
        "A 1.0 2",
    ),
}


def bill_of(root, files):
    return read_bill(write_files(root, files), sorted(files))


def listed(bill):
    return ", ".join(f"{each.name} {each.version} {each.line}{'*' * each.dev}" for each in bill.packages)


@pytest.mark.parametrize("path", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_format_is_read_as_any_system_saves_it(tmp_path, path, encoding):
    text, expected = SAMPLES[path]
    bill = bill_of(tmp_path, {path: (text if encoding == "utf-8" else text.replace("\n", "\r\n")).encode(encoding)})
    assert (listed(bill), bill.omitted) == (expected, ())


def test_the_document_is_valid_and_reads_back(tmp_path):
    files = {f"{number}/{path}": text for number, (path, (text, _)) in enumerate(SAMPLES.items())}
    licences = {"a": "mit", "b": "(MIT OR Apache-2.0)", "c": "SEE LICENSE IN x", "d": "MIT AND"}
    entries = {f"node_modules/{name}": {"version": "9.0.0", "license": licences[name]} for name in licences}
    bill = bill_of(tmp_path, files | {"package-lock.json": json.dumps({"packages": entries}), "go.mod": "?"})
    document = to_cyclonedx(bill, ["orchestrate"])
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(json.dumps(document)) is None
    purls = {component["purl"] for component in document["components"]}
    assert {"pkg:npm/%40s/a@1.2.3", "pkg:golang/x.invalid/A/b@v1.0.0", "pkg:cargo/serde", "pkg:pypi/six@1.16.0"} < purls
    again = from_cyclonedx(document)
    assert {(p.name, p.version, p.file) for p in again.packages} == {(p.name, p.version, p.file) for p in bill.packages}
    assert again.omitted == bill.omitted != ()


def test_a_lock_settles_its_own_project_and_its_workspace_only(tmp_path):
    lock = '{"packages": {"node_modules/a": {"version": "1.5.0"}}}'
    wants_a = '{"dependencies": {"a": "^1"}}'
    files = {"package.json": wants_a, "package-lock.json": lock, "sub/package.json": wants_a}
    assert {each.file for each in bill_of(tmp_path, files).packages} == {"package-lock.json", "sub/package.json"}
    files["package.json"] = '{"workspaces": ["sub"]}'
    assert listed(bill_of(tmp_path, files)) == "a 1.5.0 1"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("package.json", "{"),
        ("package.json", "[]"),
        ("package-lock.json", '{"packages": {"node_modules/": {"version": "1.0.0"}}}'),
        ("pyproject.toml", "project = 3"),
        ("requirements.txt", "<<<<<<< HEAD\n"),
        ("requirements.txt", "-r deps/prod.txt\n"),
        ("setup.py", "setup(install_requires=compute())"),
        ("setup.py", "print 'old'"),
        ("setup.cfg", "no section"),
        ("yarn.lock", "what is this"),
        ("pnpm-lock.yaml", "a: ["),
        ("Cargo.lock", "[[package]]\nsource = 1"),
        ("Gemfile.lock", "GEM\n"),
        ("Gemfile.lock", "GEM\n  specs:\n    rack 2.0.1)\n"),
        ("Gemfile.lock", "GEMS\n  specs:\n    rack (2.0.1)\n"),
        ("yarn.lock", 'left@1:\n  resolved "a"\n'),
        ("yarn.lock", '  version "1.0.0"\n'),
        *((name, "\n") for name in ("Cargo.lock", "uv.lock", "pnpm-lock.yaml")),
        *((name, '[[crate]]\nname = "a"\nversion = "1.0"') for name in ("Cargo.lock", "poetry.lock")),
        ("package-lock.json", '{"lockfileVersion": 4, "modules": {"left": {"version": "1.0.0"}}}'),
        ("Pipfile.lock", '{"default": {"flask": {"version": "==1.0"}}, "default": {}}'),
        ("pnpm-lock.yaml", "importers: {.: {dependencies: {left: {version: 1.0.0}}}}"),
        ("pnpm-lock.yaml", "snapshots: {left@1.0.0: {}}"),
        ("package-lock.json", '{"packages": {"a": {"node_modules/left": {"version": "1.0.0"}}}}'),
        ("pnpm-lock.yaml", "packages: &all {a: *all}"),
        ("composer.lock", '{"packages": [{"name": "a/b", "version": []}]}'),
        ("packages.lock.json", '{"dependencies": {"net8.0": {"A": {"resolved": "1", "dependencies": [1]}}}}'),
        pytest.param(
            "setup.py",
            "".join(f"a{n} = [a{n + 1}, a{n + 1}]\n" for n in range(60)) + "setup(install_requires=a0)",
            id="lists that double",
        ),
    ],
)
def test_what_cannot_be_read_is_a_gap(tmp_path, path, text):
    [omission] = bill_of(tmp_path, {path: text}).omitted
    assert (omission.file, omission.reason.is_gap) == (path, True)


def test_the_lock_file_of_a_project_with_no_dependencies_is_no_gap(tmp_path):
    files = {
        "package-lock.json": '{"name": "a", "version": "1.0.0", "lockfileVersion": 3, "packages": {"": {}}}',
        "npm-shrinkwrap.json": '{"name": "a", "version": "1.0.0", "lockfileVersion": 1}',
        "yarn.lock": "# yarn lockfile v1\n",
        "berry/yarn.lock": '__metadata:\n  version: 8\n\n"a@workspace:.":\n  version: 0.0.0-use.local\n',
        "pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters: {.: {dependencies: {own: {version: 'link:own'}}}}",
        "Cargo.lock": 'version = 3\n[[package]]\nname = "a"\nversion = "1.0.0"',
        "poetry.lock": 'package = []\n[metadata]\nlock-version = "2.0"',
        "uv.lock": 'version = 1\nrequires-python = ">=3.11"',
    }
    bill = bill_of(tmp_path, files)
    assert (bill.packages, bill.omitted) == ((), ())


def test_a_token_in_a_url_stays_out_of_the_document(tmp_path):
    url = "git+https://me:hunter2" + "@host.invalid/a.git"
    files = {"package.json": json.dumps({"dependencies": {"a": url}}), "requirements.txt": f"b @ {url}\n{url}\n"}
    document = json.dumps(to_cyclonedx(bill_of(tmp_path, files), []))
    assert "pkg:npm/a" in document
    assert "hunter2" not in document


@given(path=st.sampled_from(sorted(SAMPLES)), data=st.data())
def test_a_damaged_file_still_gives_a_document(tmp_path_factory, path, data):
    text = SAMPLES[path][0]
    cut = data.draw(st.integers(0, len(text)))
    damaged = text[:cut] + data.draw(st.sampled_from(["", "1", "[]", '"', "\n", "\0"])) + text[cut + 3 :]
    assert to_cyclonedx(bill_of(tmp_path_factory.mktemp("cut"), {path: damaged}), [])["specVersion"] == "1.6"


def test_every_reader_has_a_sample():
    assert set(READERS) - set(map(format_of, SAMPLES)) == {"pdm.lock"}
