# Only the local reviewer of a phase applies these. In the audit of a whole repository they would be noise.
files: '.'
example_file: app.py

rules:
  - id: unfinished-work-marker
    title: TODO or FIXME marker left in the phase's files
    cwe: CWE-546
    severity: NOTE
    explanation: The comment says that the work here is not finished.
    fix: Finish it, or move it to the issue tracker.
    words: [todo, fixme, xxx, hack]
    pattern: '(?m)(?:^|#|//|/\*|<!--|--|;|"""|^[ \t]{0,80}\*)[ \t]{0,80}(?P<at>@?(?:TODO|FIXME|XXX|HACK)\b(?! ?=)|(?i:todo|fixme):)|(?:#|//)[^\n"'']{1,200}\b(?:TODO|FIXME)\b'
    must_match: ['# TODO: handle errors', 'run()  // FIXME(core) leaks', ' * TODO', '# todo: later', '# works, but TODO retry']
    must_not_match: ['todo_list = []', 'status = Status.TODO', 'TODO = 1', 'print("your TODO list")', '# shows the todo list']

  - id: token-shaped-text
    title: Text in the shape of a provider's token
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: The secret scanner passes over a token whose checksum fails or whose other half is missing.
    fix: Read it from the environment, or mark a made-up value with `orchestrate:allow`.
    minor_paths: &tests '(?:^|/)(?:tests?|docs?|examples?|fixtures)/|(?:^|/)test_|\.(?:md|rst)$'
    pattern: '(?<![\w-])(?:A[KS]IA[0-9A-Z]{16}\b|gh[pousr]_\w{30}|xox[abp]-\d[\w-]{10}|[sr]k_live_\w{16}|sk-(?=[\w-]{0,40}\d)[\w-]{20})|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----\s{1,4}[\w+/]{8}'
    must_match: ["id = 'AKIA\x41BCDEFGH12345678'"]
    must_not_match: ['region = "ASIA"', 'class="sk-fading-circle-with-a-long-name"']

  - id: quoted-credential
    title: Credential assigned in the source
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the code or its history has it.
    fix: Read it from the environment, or mark a made-up value with `orchestrate:allow`.
    minor_paths: *tests
    words: [passw, secret, token, api_key, apikey]
    pattern: '(?i)(?:passw(?:or)?d|secret|token|api_?key)[ \t]{0,4}:?=[ \t]{0,4}["''](?P<value>[\w!@#+/=.-]{8,200})["'']'
    unless: '(?i)^(?:(?-i:[A-Z_]+)|[a-z]+(?:[_./-][a-z]+)+|/.*|password|changeme|x+)$'
    must_match: ["export PASSWORD\x3d'tulip42harbour'", "token \x3a= \"tulipharbour\""]
    must_not_match: ['PASSWORD="$DB_PASSWORD"', 'TOKEN = "GITHUB_TOKEN"', 'token = "access_token"', 'token = "+"']

  - id: bare-except
    title: Bare `except`
    cwe: CWE-396
    severity: NOTE
    explanation: It also catches Ctrl-C and `SystemExit`.
    fix: Name the exceptions that you expect, or `BaseException` if you mean them all.
    files: '\.pyw?$'
    pattern: '(?m)^[ \t]{0,80}except ?:'
    must_match: ["try:\n    run()\nexcept:\n    raise"]
    must_not_match: ['except OSError:']

  - id: shell-true
    title: Call with `shell=True`
    cwe: CWE-78
    severity: NON_BLOCKING
    explanation: Whatever reaches the command line is read by a shell, also through a wrapper of `subprocess`.
    fix: Pass a list of arguments, and no shell.
    files: '\.pyw?$'
    comments: '"""[^"]{0,5000}"""|"[^"\n]{0,500}"|''[^''\n]{0,500}''|#[^\n]*'
    words: [shell]
    pattern: '[(,]\s{0,80}(?P<at>shell) ?= ?True\b'
    must_match: ['launch(line, shell=True)']
    must_not_match: ['launch(line, shell=False)', 'shell = True']
