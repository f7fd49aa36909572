"""Which reviews a file calls for, and why: from its path, the dependencies it declares and what it imports."""

import functools
import re
from collections.abc import Iterator, Sequence

from skills_index.packages import signals_of
from skills_index.source import SOURCE_SUFFIXES, fields, imports

# Callers cache clues under this number: raise it whenever the same file could give other clues.
SIGNALS_VERSION = 4

_Clue = tuple[str, str]
"""A signal, and the evidence for it in words."""
_HEADER_CHARACTERS = 600
_PACKAGE_NAME = re.compile(r"[\w@:./\\-]{1,120}", re.ASCII)
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_GENERATED = re.compile(
    r"(?im)^[ \t]*+(?:#|//|/?\*|--|\"\"\")[ */<!#-]*+(?:(?:this )?(?:code|file|class) (?:is |was |has been )?)?"
    r"(?:@generated|auto(?:matically)?[- ]?generated|generated (?:by|with|from|code)"
    r"|.{0,80}generated.{0,40}do not edit)"
)
_ROUTES = {
    "auth": re.compile(r"""/(?:login|signin)/?["'`]"""),
    "webhook": re.compile(r"""/webhooks?[\w/-]{0,40}["'`]"""),
}
# The quote is checked by looking behind, because a pattern that starts with a literal is searched for much faster.
_VENDOR_API = re.compile(r"""https://api\.(?<=["'`]https://api\.)([a-z0-9-]{1,40})\.""")


def _table(rows: dict[str, str]) -> dict[str, list[str]]:
    """From `signal signal: key key` rows to the signals of each key."""
    return {key: signals.split() for signals, keys in rows.items() for key in keys.split()}


_BY_NAME_OR_SUFFIX = _table(
    {
        "api": ".proto .graphql .gql openapi.json openapi.yaml openapi.yml swagger.json swagger.yaml swagger.yml",
        "cloud": """serverless.yml serverless.yaml vercel.json netlify.toml fly.toml wrangler.toml wrangler.jsonc
            firebase.json cdk.json samconfig.toml render.yaml procfile""",
        "cloud iac": ".tf .tfvars .bicep terragrunt.hcl chart.yaml kustomization.yaml pulumi.yaml",
        "database": ".sql .prisma .sqlite .sqlite3 firestore.rules",
        "frontend": ".jsx .tsx .vue .svelte .astro .html .htm .ejs .hbs .pug .erb .twig .jsp .cshtml .razor",
        "github_actions": "action.yml action.yaml",
        "iac": "dockerfile containerfile .dockerfile compose.yml compose.yaml ansible.cfg vagrantfile",
        "mobile": "androidmanifest.xml .storyboard .xcprivacy .pbxproj podfile eas.json",
        "shopify commerce": "shopify.app.toml shopify.extension.toml shopify.theme.toml theme.liquid",
    }
)
_BY_WORD_IN_PATH = _table(
    {
        "api": "api routes controller controllers endpoints",
        "auth": "auth authentication authorization login signin oauth sso password passwords",
        "commerce": "cart carts basket coupon coupons storefront ecommerce",
        "crypto": "crypto cipher encryption",
        "generated_code": "generated pb pb2",
        "multitenant": "tenant tenants tenancy multitenant",
        "payment": "billing payment payments invoice invoices",
        "tests": "test tests spec specs e2e conftest",
        "webhook": "webhook webhooks",
    }
)
# What languages and frameworks offer with no import of its own.
_BY_CALL: dict[str, dict[str, tuple[str, ...]]] = {
    ".py": {"auth": ("session[",)},
    ".php": {
        "api": ("$_GET[", "$_POST["),
        "auth": ("session_start(", "password_verify("),
        "crypto": ("openssl_", "hash_hmac(", "md5("),
        "database": ("mysqli", "new PDO"),
    },
    ".rs": {"tests": ("#[test]",)},
    ".js": {"crypto": ("crypto.subtle",)},
    ".ts": {"crypto": ("crypto.subtle",)},
}
# A kind of YAML or JSON document, its signals, and the strings that must all be in it.
_BY_DOCUMENT_MARKS = (
    ("a Kubernetes manifest", ("cloud", "iac"), ("apiVersion:", "\nkind:")),
    ("a CloudFormation template", ("cloud", "iac"), ("Resources", "AWS::")),
    ("an Azure template", ("cloud", "iac"), ("deploymentTemplate.json",)),
    ("an Ansible playbook", ("iac",), (" hosts:", " tasks:")),
    ("an OpenAPI description", ("api",), ("openapi:", "\npaths:")),
)


def clues(path: str, text: str, packages: Sequence[str] | None = None) -> tuple[_Clue, ...]:
    """At most one (signal, evidence) pair for each signal.

    `path` is relative, with forward slashes. `packages` are those that the file depends on, if it is a manifest.
    """
    found: dict[str, str] = {}
    for signal, evidence in _all_clues(path, text, packages):
        found.setdefault(signal, evidence)
    return tuple(sorted(found.items()))


def _all_clues(path: str, text: str, packages: Sequence[str] | None) -> Iterator[_Clue]:
    text = text.removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lowered = path.lower()
    name = lowered.rpartition("/")[2]
    suffix = name[name.rfind(".") :] if "." in name else ""
    if packages is not None:
        yield "dependencies", "is a dependency manifest"
        yield from (clue for package in packages for clue in _package_clues("depends on", package))
    elif suffix in SOURCE_SUFFIXES:
        yield from _source_clues(path, suffix, text)
    elif suffix in (".yml", ".yaml", ".json", ".template"):
        yield from _document_clues(lowered, suffix, text)
    yield from _name_clues(lowered, name, suffix)


@functools.lru_cache(maxsize=8192)
def _package_clues(verb: str, package: str) -> tuple[_Clue, ...]:
    if not _PACKAGE_NAME.fullmatch(package):
        return ()
    return tuple((signal, f"{verb} {package}") for signal in signals_of(package))


def _source_clues(path: str, suffix: str, text: str) -> Iterator[_Clue]:
    for module in imports(suffix, text):
        yield from _package_clues("imports", module)
    yield from ((signal, f"declares the field {field}") for signal, field in fields(path.lower(), suffix, text))
    for part in path.removesuffix(suffix).split("/"):
        yield from _word_clues(part)
    for signal, calls in _BY_CALL.get(suffix, {}).items():
        yield from ((signal, f"uses {call.rstrip('([_')}") for call in calls if call in text)
    yield from ((signal, f"names a route for {signal}") for signal, route in _ROUTES.items() if route.search(text))
    for vendor in _VENDOR_API.findall(text):
        yield from _package_clues("calls the API of", vendor)
    header = text[:_HEADER_CHARACTERS]
    if "generated" in header.lower() and _GENERATED.search(header):
        yield "generated_code", "has a generator's header"


@functools.lru_cache(maxsize=8192)
def _word_clues(part: str) -> tuple[_Clue, ...]:
    words = map(str.lower, _WORD.findall(part))
    return tuple((signal, f"has {word} in its path") for word in words for signal in _BY_WORD_IN_PATH.get(word, ()))


def _document_clues(path: str, suffix: str, text: str) -> Iterator[_Clue]:
    if path.startswith(".github/workflows/") and suffix in (".yml", ".yaml"):
        yield "github_actions", "is a workflow"
        return
    text = "\n" + text
    for kind, signals, marks in _BY_DOCUMENT_MARKS:
        if all(mark in text for mark in marks):
            yield from ((signal, f"looks like {kind}") for signal in signals)


def _name_clues(path: str, name: str, suffix: str) -> Iterator[_Clue]:
    if suffix in (".html", ".htm") and path.startswith(("doc/", "docs/")):
        return
    yield from ((signal, f"is named {name}") for signal in _BY_NAME_OR_SUFFIX.get(name, ()))
    yield from ((signal, f"is a {suffix} file") for signal in _BY_NAME_OR_SUFFIX.get(suffix, ()))
    if name.startswith(("dockerfile.", "docker-compose")) and suffix not in (*SOURCE_SUFFIXES, ".md", ".rst", ".txt"):
        yield "iac", "describes containers"
