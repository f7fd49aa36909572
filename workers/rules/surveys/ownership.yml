# The tests commit each example once, as one author.
checks:
  - id: single-owner
    title: Only one person has changed this sensitive code
    cwe: CWE-710
    severity: NOTE
    explanation: Nobody else may know it well enough to review a change, or to fix it in a hurry.
    fix: Have a second person review and change it, and name both in CODEOWNERS.
    must_match: ["-- app/auth.py --\n"]
    must_not_match: ["-- app/authors.py --\n"]
