rules:
  - id: internal-address
    title: Address on a private network
    cwe: CWE-200
    severity: NOTE
    explanation: It tells outsiders how your network is laid out, and will not work for them.
    fix: Replace it with a public address or a placeholder.
    files: '^(readme[\w.]*|contributing[\w.]*|package\.json|pyproject\.toml|requirements[\w.-]*\.txt|pom\.xml|\.npmrc|\.gitmodules|dockerfile|makefile)$'
    example_file: README.md
    pattern: '(?://|@)(?!host\.docker\.)(?:[\w.-]{1,100}\.(?:internal|corp|intranet|lan)(?![\w.-])|10\.\d{1,3}\.\d{1,3}\.\d)'
    once: true
    must_match: ['See https://wiki.acme.internal/setup']
    must_not_match: ['See https://internal.example.com/setup', 'Open http://host.docker.internal:8000']

checks:
  - id: no-licence
    title: No licence file
    cwe: CWE-1059
    severity: NOTE
    explanation: Without a licence, nobody else may use, change or share the code.
    fix: If the code is to be published, add a LICENSE file at the top.
    must_match: ["-- app.py --\n"]
    must_not_match: ["-- LICENSE.txt --\n", "-- COPYING --\n"]
  - id: no-readme
    title: No README
    cwe: CWE-1059
    severity: NOTE
    explanation: A newcomer cannot tell what this is or how to run it.
    fix: Add a README that says what the project does, and how to install and test it.
    must_match: ["-- app.py --\n"]
    must_not_match: ["-- README.rst --\n"]
  - id: private-file
    title: File of a kind that usually holds secrets or data
    cwe: CWE-538
    severity: NOTE
    explanation: Publishing the repository publishes this file and every earlier version of it.
    fix: Check what it holds; if that is private, remove it from the history and replace any credential in it.
    must_match: ["-- .env --\n", "-- data/users.sqlite3 --\n\0\n-- app.py --\n"]
    must_not_match: ["-- .env.example --\n", "-- tests/server.key --\n"]
