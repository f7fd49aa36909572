import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandbox.redaction import MASK, literal_values, mask_values, redact

RANDOM = "q7Zk2" + "Lm9Xw4Rt" + "8Vb1Nc6Hy3Jd5"
HEX = "9f86d081" + "884c7d659a2feaa0c55ad015"
WEAK = "hunter" + "2"


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("found {} in the log", "ghp" + "_" + RANDOM),
        ("id = {}", "AKIA" + "IOSFODNN7" + "EXAMPLQ"),
        ("401 for key {}.", "sk-" + "ant-api03-" + HEX),
        ("stripe {}", "sk_" + "live_" + "abcdefghijklmnopqrstuvwx"),
        ("blob {} here", RANDOM),
        ("aws {}", "wJalrXUtnFEMI/" + "K7MDENG/bPxRf" + "iCYzX4mP9eKq2"),
        ("GET /hook/{}/run", RANDOM),
        ("password = '{}'", WEAK),
        ('app.config["SECRET_KEY"] = "{}"', "correct horse battery"),
        ('app.secret_key = b"{}"', "plain"),
        ('{{"apiKey": "{}"}}', HEX),
        ('{{\\"password\\": \\"{}\\"}}', WEAK),
        ('password: str = "{}"', WEAK),
        ('key = "{}"', HEX),
        ('if password == "{}":', "letmein"),
        ('os.getenv("DB_PASSWORD", "{}")', "letmein"),
        ("DB_PASSWORD={}", "letmein"),
        ("  POSTGRES_PASSWORD: {}", "letmein"),
        ("password: {}", WEAK),
        ("tool --token={} run", HEX),
        ("https://example.invalid/?api_key={}&page=2", HEX),
        ("postgres://app:{}@db/app", WEAK),
        ("Authorization: Bearer {}", HEX),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("<password>{}</password>", "letmein"),
        ("postgres://app:{}@db/app", "a1/b2"),
        ("https://{}@example.invalid/a.git", HEX),
        ("https://example.invalid/?sig={}&page=2", HEX),
        ('TWILIO_AUTH = "{}"', HEX),
        ("key-{}", HEX),
        ('pw = "{}"', "letmein"),
        ('os.environ.get("TOKEN", "{}")', "letmein"),
        ('SECRET_KEY = (\n    "{}"\n)', "letmein"),
        ("Server=db;Password={};", "letmein"),
        ("CREATE USER a IDENTIFIED BY '{}'", "letmein"),
        ("alter user a with password '{}'", "letmein"),
        ('get(url, auth=("app", "{}"))', "letmein"),
        ('ftp.login("app", "{}")', "letmein"),
        ('jwt.encode(claims, "{}", algorithm=a)', "letmein"),
        ('user.set_password("{}")', "letmein"),
        ('AES.new(b"{}", mode)', "let me in"),
        ("tool --password {} run", WEAK),
        ("sshpass -p '{}' ssh db", "letmein"),
        ("mysql -u root -p{} app", "letmein"),
        ("curl -u app:{} example.invalid", "letmein"),
        ('echo "root:{}" | chpasswd', "letmein"),
        ("ENV DB_PASSWORD {}", "letmein"),
        ("- name: DB_PASSWORD\n  value: {}", "letmein"),
        ("# the password is {}", WEAK + "!"),
        ("cookie {}", "eyJ" + "hbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln"),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----", "abcd\nefgh"),
    ],
)
def test_a_secret_goes_and_the_text_around_it_stays(template, secret):
    redacted = redact(template.format(secret))
    assert "".join(redacted.split()) == "".join(template.format(MASK).split())
    assert redacted.count("\n") == template.format(secret).count("\n")
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "uses: actions/checkout@8f4b7f84864484a7bf31766abe9204da3cbe65b3",
        "123e4567-e89b-12d3-a456-426614174000",
        "GHSA-j8r2-6x86-q33q and CVE-2023-32681",
        "run_20260101_120000_a1b2c3",
        "/tmp/pytest-of-app/pytest-12/test_a_b0/src/main/java/OAuth2X509TokenProvider.java",
        "test_sha256_base64_utf8_round_trip",
        "sk-learn-preprocessing and hf_hub_download_url",
        'sorted(rows, key="created_at")',
        'cache_key = "user-profile"',
        'token_type = "bearer"',
        'PASSWORD_FIELD = "password"',
        'tokenizer = "bert-base"',
        "password = request.form['password']",
        "password = password1",
        "connect(password=settings.db_password)",
        'SECRET_KEY = os.environ["SECRET_KEY"]',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        '''"SELECT * FROM users WHERE password='" + password + "'"''',
        """f"SELECT * FROM users WHERE password = '{password}'" """,
        """"UPDATE users SET password='%s'" % password""",
        'print("password: " + password + "!")',
        '{"input_tokens": 120000, "max_tokens": 4096}',
        'fields = ("password", "password")',
        "The token: it is never checked. Basic authentication/authorisation and bearer tokens are accepted.",
        "postgres://app:${DB_PASSWORD}@db/app",
        "http://localhost:8080/@scope/name",
        'fetch(url, {credentials: "include"})',
        "reply.setHeader('Access-Control-Allow-Credentials', 'true')",
        "input_tokens: 123456",
        'run("mysql -u root -p" + password + " app")',
        "the --password option is logged, and the password is md5-hashed",
        'auth = "basic"; author = "r2d2-unit"',
        "jwt.encode(claims, key, 'HS256')",
        'if text.startswith("-----BEGIN PRIVATE' + ' KEY-----"):',
        "header = '-----BEGIN RSA PRIVATE" + " KEY-----\\n'\nreturn header + body",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_a_key_in_strings_after_its_header_goes():
    line = "abcdefgh" * 8
    assert "abcd" not in redact('key = ("-----BEGIN PRIVATE' + f' KEY-----\\n"\n    "{line}\\n"\n    "abcd\\n")')


def test_known_values_are_masked():
    assert redact("a plain-word, plain-word", ["plain-word", "a"]) == f"a {MASK}, {MASK}"


@pytest.mark.parametrize(
    "template",
    [
        'login("{}")',
        "config['SECRET_KEY'] = '{}'",
        '{{"password": "{}"}}',
        'if given == "{}":',
        "DB={}",
        "ENV DB {}",
        "machine db login app password {}",
        '"password": {}',
        "<pw>{}</pw>",
        "{}",
    ],
)
def test_code_known_to_hold_a_secret_loses_its_values(template):
    assert mask_values(template.format("plain")) == template.format(MASK)
    assert literal_values(template.format("plain")) == ["plain"]


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a1",
        "key",
        'key="',
        "key=",
        "token: ",
        "eyJ-",
        "://a:",
        "sk-",
        '"\\',
        " ",
        ">",
        "bearer ",
        "a/",
        "a_",
        "mysql curl ",
        "://a:b/",
        "auth=(",
        "--password ",
        "'a' ",
    ],
)
def test_hostile_text_does_not_stall_it(unit):
    """A quadratic pattern would need hours."""
    assert mask_values(unit * (100_000 // len(unit)) + "\nend\n").count("\n") == 2
    assert redact(unit * (100_000 // len(unit)) + "\nend").endswith("\nend")


@given(st.lists(st.sampled_from(["password", "=", '"', "'", "\n", " ", RANDOM, "://", ":", "@", "\\", "x"])))
def test_the_line_count_never_changes(pieces):
    text = "".join(pieces)
    assert redact(text).count("\n") == mask_values(text).count("\n") == text.count("\n")
