- id: orchestrate
  name: orchestrate audit
  description: Audit the repository with scanners alone. Unchanged files come from the cache.
  entry: orchestrate run --quiet
  language: python
  pass_filenames: false

- id: orchestrate-staged
  name: orchestrate staged
  description: Fail only on the issues that the staged changes bring.
  entry: orchestrate run --quiet --staged
  language: python
  pass_filenames: false

- id: orchestrate-secrets
  name: orchestrate secrets
  description: Look for hard-coded secrets only.
  entry: orchestrate run --quiet --only secret-scanner
  language: python
  pass_filenames: false

- id: orchestrate-panel
  name: orchestrate panel
  description: Have a panel of models review what is staged. It costs money, so it runs only when asked for.
  entry: orchestrate panel --quiet --staged --no-input
  language: python
  pass_filenames: false
  stages: [manual]
