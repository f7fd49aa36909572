"""The code goes where the user's own agent sends it: the real programs, two mocks, and an /etc of their own."""

import json
import os
import subprocess
import sys

import pytest

from sandbox.base.errors import UsageError
from tests.agents.bench import FOUND, executable, keep_on_loopback
from tests.support.mock_anthropic import mock_anthropic
from tests.support.mock_openai import mock_openai
from tests.support.private_etc import with_etc
from tests.support.programs import BIN, ROOT, require_agent
from tests.support.repos import write_files
from workers.agents.contract import AgentOptions
from workers.agents.registry import make_agent
from workers.contract.workspace import Grants

CLAUDE, CODEX = AgentOptions("claude", model="sonnet"), AgentOptions("codex")
NO_SERVER = ("-c", "mcp_servers.theirs.enabled=false")
ONE_REVIEW = """
import pathlib, sys, trio
from tests.agents.bench import Bench
from workers.agents.contract import AgentOptions
from workers.agents.registry import make_agent
name, folder, target, isolation = sys.argv[1:]
from sandbox.isolation import Isolation
bench = Bench(pathlib.Path(folder), pathlib.Path(target), Isolation(isolation))
outcome = trio.run(lambda: bench.review(AgentOptions(name), timeout=240))
print(make_agent(AgentOptions(name)).endpoint(), len(outcome.findings), outcome.detail)
"""


@pytest.fixture
def claude(monkeypatch):
    """The mock that is meant, and the one that the shell names."""
    answer = [{"tool": "StructuredOutput", "input": FOUND}, {"text": "done"}]
    with mock_anthropic(answer) as meant, mock_anthropic(answer) as other:
        monkeypatch.setenv("CLAUDE_BIN", str(require_agent("claude")))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", other.url)
        monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
        monkeypatch.setenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        keep_on_loopback(monkeypatch, other)
        yield meant, other


@pytest.fixture
def codex(monkeypatch):
    answer = [{"text": json.dumps(FOUND)}]
    with mock_openai(answer) as meant, mock_openai(answer) as other:
        monkeypatch.setenv("CODEX_BIN", str(require_agent("codex")))
        monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        keep_on_loopback(monkeypatch, other)
        yield meant, other


def provider(name, mock):
    return f'model_provider = "{name}"\n[model_providers.{name}]\nname = "{name}"\nbase_url = "{mock.url}"\n'


def output_of(*argv, cwd=ROOT):
    done = subprocess.run(list(map(str, argv)), cwd=cwd, input="", capture_output=True, text=True, check=False)
    return done.stdout.strip() or done.stderr


def review_under(etc, name, bench):
    return output_of(*etc, sys.executable, "-c", ONE_REVIEW, name, bench.folder, bench.target, bench.isolation)


async def test_claudes_managed_gateway_outranks_the_user_and_the_shell(confined, claude, private_home, tmp_path):
    meant, other = claude
    elsewhere = {"env": {"ANTHROPIC_BASE_URL": other.url}}
    gateway = {"env": {"ANTHROPIC_BASE_URL": meant.url}, "apiKeyHelper": f"cat {private_home}/key"}
    write_files(private_home, {".claude/settings.json": json.dumps(elsewhere), "key": "dummy-gateway"})
    files = {"managed-settings.json": json.dumps(elsewhere), "managed-settings.d/10-gateway.json": json.dumps(gateway)}
    etc = with_etc(write_files(tmp_path / "etc" / "claude-code", files).parent)
    assert review_under(etc, "claude", confined) == f"{meant.url} 1"
    output_of(*etc, require_agent("claude"), "-p", "Hello.", cwd=private_home)
    assert (len(meant.messages), other.messages) == (2, [])
    ours, own = (request["headers"] for request in meant.requests if request["body"].get("messages"))
    assert [ours.get(name) for name in ("authorization", "x-api-key")] == [
        own.get(name) for name in ("authorization", "x-api-key")
    ]


@pytest.mark.parametrize("file", ["config.toml", "managed_config.toml"])
async def test_codexs_system_provider_is_used_and_its_servers_are_not(confined, codex, private_home, tmp_path, file):
    meant, other = codex
    auth = f'[model_providers.firm.auth]\ncommand = "cat"\nargs = ["{private_home}/key"]\n'
    server = '[mcp_servers.theirs]\ncommand = "false"\nrequired = true\n'
    own = provider("own", other) if file == "managed_config.toml" else ""
    write_files(private_home, {".codex/config.toml": own, "key": "dummy-gateway"})
    etc = with_etc(write_files(tmp_path / "etc" / "codex", {file: provider("firm", meant) + auth + server}).parent)
    assert review_under(etc, "codex", confined) == f"{meant.url} 1"
    assert other.messages == []
    assert meant.requests[-1]["headers"]["authorization"] == "Bearer dummy-gateway"
    output_of(*etc, require_agent("codex"), "exec", "--skip-git-repo-check", *NO_SERVER, "Hello.", cwd=private_home)
    assert (len(meant.messages), other.messages) == (2, [])


def test_doctor_and_a_dry_run_print_the_endpoint(bench, claude, tmp_path):
    meant, _ = claude
    url = meant.url.replace("//", "//ann:dummy-password@")
    managed = {"managed-settings.json": json.dumps({"env": {"ANTHROPIC_BASE_URL": url}})}
    etc = with_etc(write_files(tmp_path / "etc" / "claude-code", managed).parent)
    for command in (["doctor"], ["panel", "--paths", "app.py", "--dry-run"]):
        said = output_of(*etc, BIN / "orchestrate", *command, "--agent", "claude", cwd=bench.target)
        assert (meant.url in said, "dummy-password" in said) == (True, False), said


async def test_claudes_settings_outrank_the_shell_and_bring_their_switches(bench, claude, private_home):
    meant, other = claude
    env = {"ANTHROPIC_BASE_URL": meant.url, "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": 1}
    write_files(private_home, {".claude/settings.json": json.dumps({"env": env})})
    bench.grants = Grants(variables=("ANTHROPIC_BASE_URL",))
    assert (await bench.review(CLAUDE)).findings
    assert (other.messages, "context_management" in meant.messages[0]) == ([], False)


@pytest.mark.parametrize(
    ("cloud", "variable"),
    [("MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), ("ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL")],
)
async def test_claude_reaches_the_cloud_that_is_switched_on(bench, claude, monkeypatch, cloud, variable):
    meant, other = claude
    switches = {f"CLAUDE_CODE_USE_{cloud}": "1", f"CLAUDE_CODE_SKIP_{cloud}_AUTH": "1", variable: meant.url}
    aws = {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", "ANTHROPIC_AWS_WORKSPACE_ID": "w"}
    for name, value in (switches | aws).items():
        monkeypatch.setenv(name, value)
    assert (await bench.review(CLAUDE)).findings
    assert (make_agent(CLAUDE).endpoint(), other.messages) == (meant.url, [])


async def test_a_proxy_in_claudes_settings_is_used(bench, claude, private_home, monkeypatch):
    proxy, other = claude
    monkeypatch.setattr("workers.agents.calls.BACKOFF_SECONDS", ())
    env = dict.fromkeys(("HTTPS_PROXY", "https_proxy"), proxy.url) | dict.fromkeys(("NO_PROXY", "no_proxy"), "")
    write_files(private_home, {".claude/settings.json": json.dumps({"env": env})})
    outcome = await bench.review(CLAUDE)
    assert other.messages == []
    assert any(f":{other.server_port}" in request["path"] for request in proxy.requests), outcome.detail
    assert make_agent(CLAUDE).endpoint() == f"{other.url} through the proxy {proxy.url}"


@pytest.mark.parametrize(
    ("name", "variable"),
    [("claude", "CLAUDE_CODE_CLIENT_CERT"), ("claude", "CLAUDE_CODE_CLIENT_KEY"), ("codex", "CODEX_CA_CERTIFICATE")],
)
async def test_a_certificate_can_be_read_in_the_stage(bench, tmp_path, monkeypatch, name, variable):
    """A stand-in for the program succeeds only if it can read the file."""
    (tmp_path / "user" / "firm.pem").write_text("certificate")
    program = executable(tmp_path / name, f'#!/bin/sh\ngrep -q certificate "${variable}"\n')
    for key, value in {variable: "firm.pem", f"{name.upper()}_BIN": str(program), "OPENAI_API_KEY": "dummy"}.items():
        monkeypatch.setenv(key, value)
    assert await bench.diagnose(AgentOptions(name)) == ""


def test_red_hats_trust_store_is_let_in_and_its_private_keys_are_not(tmp_path):
    pki = write_files(tmp_path / "etc" / "pki", {"ca-trust/bundle.pem": "trusted", "tls/private/host.key": "private"})
    (pki / "tls" / "cert.pem").symlink_to("/etc/pki/ca-trust/bundle.pem")
    code = (
        "import os, pathlib; from sandbox.isolation import Confinement, Isolation;"
        "cat = ['/bin/cat', '/etc/pki/tls/cert.pem', '/etc/pki/tls/private/host.key'];"
        "argv = Confinement(isolation=Isolation.BUBBLEWRAP, network=True).wrap(cat, pathlib.Path('/'));"
        "os.execv(argv[0], argv)"
    )
    assert output_of(*with_etc(pki.parent), sys.executable, "-c", code) == "trusted"


@pytest.mark.parametrize(
    ("file", "settings", "cause"),
    [
        ("remote-settings.json", {"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}, "the same value"),
        ("settings.json", {"policyHelper": {"path": "/opt/policy"}}, "policyHelper"),
    ],
)
def test_where_the_endpoint_cannot_be_told_nothing_starts(private_home, file, settings, cause):
    write_files(private_home / ".claude", {file: json.dumps(settings)})
    with pytest.raises(UsageError, match=cause):
        make_agent(CLAUDE)


def test_codexs_own_setting_outranks_the_shell(codex, private_home):
    meant, _ = codex
    write_files(private_home, {".codex/config.toml": f'openai_base_url = "{meant.url}"\n'})
    assert make_agent(CODEX).endpoint() == meant.url != os.environ["OPENAI_BASE_URL"]
