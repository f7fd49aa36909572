rules:
  - id: merge-conflict
    title: Unresolved merge conflict
    cwe: CWE-710
    severity: NOTE
    explanation: The file holds both sides of a merge, and will not load or build.
    fix: Keep the right side and delete the markers.
    files: '\.(py|[cm]?[jt]sx?|go|java|rb|php|rs|c|h|cs|sh|json|ya?ml|toml|html|css)$'
    example_file: app.py
    words: ['<<<<<<< ']
    pattern: '(?ms)^<<<<<<< (?:(?!^<<<<<<< ).)*?^>>>>>>> '
    must_match: ["<<<<<<< HEAD\na = 1\n=======\na = 2\n>>>>>>> topic"]
    must_not_match: ["Title\n======="]

  - id: dependency-outside-the-tree
    title: Dependency on a folder outside the project, or on a snapshot
    cwe: CWE-1357
    severity: NOTE
    explanation: The release cannot be built again on another machine.
    fix: Depend on a published version.
    files: '^(requirements[\w.-]*\.txt|pyproject\.toml|package\.json|go\.mod|cargo\.toml|build\.gradle(\.kts)?)$'
    example_file: go.mod
    pattern: '(?:=> |file:/{0,2}|-e |path ?= ?")/(?:home|Users|tmp|opt)/|:[\w.-]{1,60}:[\d.]{1,20}-SNAPSHOT'
    must_match: ['replace example.com/lib => /home/me/lib']
    must_not_match: ['replace example.com/lib => ./lib']

checks:
  - id: version-not-in-changelog
    title: The changelog does not mention the current version
    cwe: CWE-1059
    severity: NOTE
    explanation: Users cannot tell what changed, or whether the release fixes a vulnerability.
    fix: Add a section for this version.
    must_match: ["-- pyproject.toml --\nversion = \"1.2.0\"\n-- CHANGELOG.md --\n## 1.1.0\n"]
    must_not_match: ["-- pyproject.toml --\nversion = \"1.2.0\"\n-- CHANGELOG.md --\n## 1.2.0\n"]
