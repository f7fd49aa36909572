comments: '(?m)^[ \t]*#.*'

rules:
  - id: unpinned-requirement
    title: Requirements without a fixed version
    cwe: CWE-1357
    severity: NOTE
    explanation: Each installation takes whatever was published last, including a hijacked release.
    fix: Compile the file to exact versions with hashes, using `uv pip compile` or `pip-compile`.
    files: '^requirements[\w.-]*\.txt$'
    example_file: requirements.txt
    pattern: '(?m)^[A-Za-z][\w.\[\],-]{0,100}[ \t]*(?:$|[><~!;#])'
    once: true
    must_match: ['flask', 'flask>=2']
    must_not_match: ['flask==3.1.0', '-r base.txt']

  - id: any-version-dependency
    title: Dependency that accepts any version
    cwe: CWE-1357
    severity: NOTE
    explanation: Any new release is taken, even a new major version from a new owner.
    fix: Name a range of versions that you have tested.
    files: '^package\.json$'
    example_file: package.json
    pattern: 'ependencies"\s{0,9}:\s{0,9}\{[^{}]{0,20000}?(?P<at>"[^"]{1,100}"\s{0,9}:\s{0,9}"(?:\*|latest)")'
    must_match: ['{"dependencies": {"a": "^1.0.0", "b": "latest"}}']
    must_not_match: ['{"dependencies": {"a": "^1.0.0"}, "engines": {"node": "*"}}']

  - id: moving-git-dependency
    title: Dependency on a git branch or tag
    cwe: CWE-829
    severity: NOTE
    explanation: Whoever can push there changes what you install, with no release and no checksum.
    fix: Name a full commit hash, or depend on a published release.
    files: '^(requirements[\w.-]*\.(txt|in)|pyproject\.toml|package\.json|cargo\.toml|pipfile)$'
    example_file: requirements.txt
    pattern: '(?:"url"\s{0,9}:\s{0,9}"|"repository"\s{0,9}:\s{0,9}")?(?:\bgit\+(?:https?|ssh)://|github:|\bgit ?= ?")[^\n]{1,400}'
    unless: '[0-9a-f]{40}|^"(?:url|repository)"'
    must_match: ['git+https://example.com/a/b.git@main']
    must_not_match: ['git+https://example.com/a/b.git@0000000000111111111122222222223333333333']

  - &index
    id: extra-package-index
    title: Packages may come from either of two indexes
    cwe: CWE-427
    severity: NOTE
    explanation: pip takes the highest version from any index, so a public package can replace a private one of the same name.
    fix: Use one `--index-url` that serves both, or pin hashes.
    files: '^(requirements[\w.-]*\.(txt|in)|pip\.(conf|ini)|pyproject\.toml|pipfile|\.npmrc|\.yarnrc(\.yml)?|dockerfile|build\.gradle(\.kts)?|gemfile)$'
    example_file: requirements.txt
    pattern: 'extra-index-url'
    must_match: ['--extra-index-url https://packages.example.com/simple']
    must_not_match: ['--index-url https://packages.example.com/simple']
  - <<: *index
    id: package-index-without-tls
    title: Packages are fetched without TLS
    cwe: CWE-494
    severity: NON_BLOCKING
    explanation: Anyone on the network path can replace a package, whose code then runs at installation.
    fix: Use an `https://` address.
    pattern: '(?:index-url|find-links|registry|\burl|\bsource(?! ?=)|(?<!\S)-[if])[ \t=(]{1,4}["'']?http://(?!localhost|127\.)'
    must_match: ['--index-url http://packages.example.com/simple']
    must_not_match: ['--index-url http://localhost:8080/simple', 'source = "http://code.example.com/kiln"']

  - id: install-script-downloads
    title: Installing the package runs a download
    cwe: CWE-494
    severity: NOTE
    explanation: It runs on the machine of everyone who installs the package, and no lock file covers what it fetches.
    fix: Ship the file in the package, or make it a dependency.
    files: '^package\.json$'
    example_file: package.json
    pattern: '"(?:pre|post)?install"\s{0,9}:\s{0,9}"[^"]{0,300}\b(?:curl|wget|https?:)'
    must_match: ['{"scripts": {"postinstall": "curl https://example.com/setup | sh"}}']
    must_not_match: ['{"scripts": {"postinstall": "node build.js"}}']

checks:
  - id: no-lock-file
    title: Dependencies have no lock file
    cwe: CWE-1357
    severity: NOTE
    explanation: Two installations can get different code, and no audit can say which.
    fix: Commit the lock file that the package manager writes.
    must_match: ["-- package.json --\n{\"dependencies\": {\"a\": \"1.0.0\"}}\n"]
    must_not_match: ["-- web/package.json --\n{\"dependencies\": {\"a\": \"1.0.0\"}}\n-- yarn.lock --\n", "-- package.json --\n{}\n"]
  - id: compiled-code-in-tree
    title: Compiled code is kept with the source
    cwe: CWE-1357
    severity: NOTE
    explanation: Nobody can review it, and nothing shows which source it was built from.
    fix: Build it from source, or fetch it through the package manager.
    must_match: ["-- lib/helper.jar --\n\0\n-- App.java --\n"]
    must_not_match: ["-- logo.png --\n\0\n-- App.java --\n"]
