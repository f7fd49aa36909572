files: '\.(py|[cm]?[jt]s|go|java|rb|php)$'
example_file: settings.py
comments: '(?m)^[ \t]*(?:#|//).*'
words: [env, decouple]

rules:
  - id: default-secret
    title: Secret falls back to a value in the source
    cwe: CWE-798
    severity: NOTE
    explanation: A deployment that forgets the variable starts normally, with a secret that every reader of the code knows.
    fix: Refuse to start when the variable is missing.
    pattern: '(?:PASSWORD|SECRET|(?:SECRET|API|PRIVATE|SIGNING|ENCRYPTION|JWT)_KEY|_TOKEN)(?:["''],\s{0,20}(?:default=)?|["'']?[\])]?\s{0,20}(?:or|\|\||\?\?|\?:)\s{0,20})["''][^"''\n]{3,200}["''](?!\s*[,:\]])'
    unless: '["''][A-Z_]+["'']$'
    must_match: ['key = os.environ.get("SECRET_KEY", "tulip")', 'key = process.env.JWT_SECRET || "tulip"']
    must_not_match: ['key = os.environ["SECRET_KEY"]', 'key = os.getenv("SECRET_KEY", "")']

  - id: default-debug
    title: Debug mode is on unless it is switched off
    cwe: CWE-489
    severity: NOTE
    explanation: A deployment that forgets the variable shows internals on every error page.
    fix: Default to off.
    pattern: 'DEBUG["''],\s{0,20}(?:default=)?["'']?(?:[Tt]rue|1|on|yes)\b|DEBUG\s{0,3}(?:!==?\s{0,3}["'']false|(?:\|\||\?\?)\s{0,3}["'']?true)'
    must_match: ['DEBUG = os.getenv("DEBUG", "True") == "True"']
    must_not_match: ['DEBUG = os.getenv("DEBUG", "False") == "True"']

  - id: default-protection-off
    title: A protection is off unless it is switched on
    cwe: CWE-1188
    severity: NOTE
    explanation: A deployment that forgets the variable runs without it, and nothing says so.
    fix: Default to on, and let development settings opt out.
    pattern: '(?:(?:REQUIRE|ENABLE|VERIFY)_(?:AUTH|SSL|TLS|CSRF|SIGNATURE)\w{0,20}|(?:AUTH|CSRF)_(?:ENABLED|REQUIRED)|(?:SSL|TLS)_VERIFY|COOKIE_SECURE)(?:["''],\s{0,20}(?:default=)?|\s{0,3}(?:\|\||\?\?)\s{0,3})["'']?(?:[Ff]alse|0|off|no)\b|(?:DISABLE|SKIP)_(?:AUTH|CSRF|VERIFY)\w{0,20}["''],\s{0,20}(?:default=)?["'']?(?:[Tt]rue|1)\b'
    must_match: ['required = os.getenv("REQUIRE_AUTH", "false")']
    must_not_match: ['required = os.getenv("REQUIRE_AUTH", "true")']

  - id: default-any-host
    title: Any host or origin is accepted by default
    cwe: CWE-1188
    severity: NOTE
    explanation: A deployment that forgets the variable answers for every host name, or to every site.
    fix: Default to an empty list.
    pattern: '(?:ALLOWED_HOSTS|ORIGINS?)(?:["''],\s{0,20}(?:default=)?|\s{0,3}(?:\|\||\?\?)\s{0,3})\[?["'']\*["'']'
    must_match: ['hosts = os.getenv("ALLOWED_HOSTS", "*")']
    must_not_match: ['hosts = os.getenv("ALLOWED_HOSTS", "localhost")']

  - &configured
    id: configured-debug
    title: Debug mode is switched on in configuration
    cwe: CWE-489
    severity: NOTE
    explanation: If this file is used in production, errors show internals, and some debuggers run a visitor's code.
    fix: Move the setting to a file that only development uses.
    files: '\.(env|ya?ml|ini|cfg|conf|properties)$|^\.(env\..+|flaskenv)$|^dockerfile'
    except_paths: '\.github/|dev|local'
    example_file: compose.yml
    words: []
    pattern: '(?i)\b(?:(?:flask_|django_|app_)?debug|h2\.console\.enabled)[ \t]{0,3}[:= ][ \t]{0,3}["'']?(?:true|1)\b|\bflask_env[ \t]{0,3}[:= ][ \t]{0,3}["'']?development|include-stacktrace[ \t]{0,3}[:=][ \t]{0,3}always'
    must_match: ['- FLASK_DEBUG=1']
    must_not_match: ['- FLASK_DEBUG=0']
  - <<: *configured
    id: configured-open-access
    title: A service is configured to need no credentials
    cwe: CWE-306
    explanation: Whoever can reach its port has full access.
    fix: Require a password, even on an internal network.
    pattern: 'HOST_AUTH_METHOD[:=] ?["'']?trust|ALLOW_(?:EMPTY_(?:ROOT_)?PASSWORD|ANONYMOUS_LOGIN)[:=] ?["'']?(?:yes|true|1)|xpack\.security\.enabled[:=] ?["'']?false|protected-mode no|exposure\.include ?[:=] ?["'']?\*'
    must_match: ['POSTGRES_HOST_AUTH_METHOD: trust']
    must_not_match: ['POSTGRES_HOST_AUTH_METHOD: scram-sha-256']
