languages:
  Python: [.py, .pyi]
  JavaScript: [.js, .jsx, .mjs, .cjs, .vue, .svelte]
  TypeScript: [.ts, .tsx, .mts, .cts]
  Go: [.go]
  Java: [.java]
  Kotlin: [.kt]
  Scala: [.scala]
  Ruby: [.rb]
  PHP: [.php]
  Rust: [.rs]
  C: [.c, .h]
  C++: [.cc, .cpp, .cxx, .hpp]
  C#: [.cs]
  Swift: [.swift]
  Elixir: [.ex, .exs]
  Dart: [.dart]
  Lua: [.lua]
  Perl: [.pl, .pm]
  Solidity: [.sol]
  Shell: [.sh, .bash, .ps1]

# Each is matched against the whole of a file's name, and of its path with a `/` in front, both in lower case.
landmarks:
  manifest: 'pyproject\.toml|setup\.(py|cfg)|requirements[\w.-]*\.(txt|in)|/requirements/[\w.-]+\.(txt|in)|pipfile|package\.json|go\.mod|cargo\.toml|pom\.xml|build\.gradle(\.kts)?|gemfile|composer\.json|[\w.-]+\.csproj'
  lock: '(uv|poetry|pdm|pipfile|yarn|bun|cargo|gemfile|composer)\.lock|pylock[\w.-]*\.toml|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum|gradle\.lockfile'
  updates: '/\.github/dependabot\.ya?ml|\.?renovate(rc)?(\.json5?)?'
  ci: '/\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml|/\.(circleci|buildkite|woodpecker|ci)/[^/]+|\.(gitlab-ci|travis|drone)\.yml|jenkinsfile|(azure|bitbucket)-pipelines\.yml'
  deployment: '(docker|container)file(\.[\w-]+)?|(docker-)?compose[\w.-]*\.ya?ml|(chart|kustomization|serverless)\.ya?ml|[\w-]+\.tf|procfile|fly\.toml'
  linter: '\.?ruff\.toml|\.flake8|\.?pylintrc|\.eslintrc[\w.]*|eslint\.config\.\w+|biome\.jsonc?|\.golangci\.\w+|\.?clippy\.toml|\.rubocop\.yml|checkstyle\.xml|\.pre-commit-config\.yaml'
  types: '\.?mypy\.ini|pyrightconfig\.json|py\.typed|tsconfig\.json'
  readme: '/(\.github/|docs?/)?readme(\.\w+)?'
  licence: '/((un)?licen[cs]e|copying)([.-][\w.-]+)?|/licen[cs]es/[^/]+'
  contributing: '/(\.github/|docs?/)?contributing(\.\w+)?'
  conduct: '/(\.github/|docs?/)?code[_-]of[_-]conduct(\.\w+)?'
  security: '/(\.github/|docs?/)?security(\.(md|rst|txt))?'
  changelog: '/(docs?/)?(change(log|s)|history|news|release[_-]?notes|releases)(\.(md|rst|txt|adoc))?'
  owners: '/(\.github/|\.gitlab/|docs/)?codeowners'
