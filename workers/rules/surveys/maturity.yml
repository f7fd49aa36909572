# An example of a check is a whole tree: each file starts with `-- path --`, and `-- path * N --` repeats its text.
checks:
  - id: no-tests
    title: No automated tests were found
    cwe: CWE-710
    severity: NOTE
    explanation: Nothing would notice if a change broke a check that protects users.
    fix: Start with tests of signing in, permissions and whatever handles money or files.
    must_match: ["-- app.py * 300 --\nx = 1\n"]
    must_not_match: ["-- app.py * 300 --\nx = 1\n-- tests/test_app.py --\n", "-- app.py --\nx = 1\n"]
  - id: no-ci
    title: No CI configuration was found
    cwe: CWE-710
    severity: NOTE
    explanation: Tests and checks that run only when somebody remembers them are soon skipped.
    fix: Run the tests on every change.
    must_match: ["-- app.py * 300 --\nx = 1\n"]
    must_not_match: ["-- app.py * 300 --\nx = 1\n-- .gitlab-ci.yml --\n"]
  - id: long-source-file
    title: Source file of more than 2,000 lines
    cwe: CWE-1080
    severity: NOTE
    explanation: Few reviewers read such a file whole, so faults last longer in it.
    fix: Split it by responsibility.
    must_match: ["-- app.py * 2001 --\nx = 1\n"]
    must_not_match: ["-- vendor/lib.py * 2001 --\nx = 1\n"]
