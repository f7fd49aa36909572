root: module
calls: {call: function}
# Parsing is what costs, so only a file with one of these words is parsed. Every rule below needs one of them.
triggers: ['breakpoint', 'set_trace', 'except:', 'except :', 'umask']

rules:
  - id: py-debugger
    title: Debugger call left in the code
    cwe: CWE-489
    severity: NOTE
    explanation: The process stops at this line and waits for a terminal.
    fix: Delete the call.
    rule: {call: '^(breakpoint|(i?pdb|pudb)\.set_trace)$'}
    must_match: ['breakpoint()', 'import pdb; pdb.set_trace()']
    must_not_match: ['layout.breakpoint(768)', '# breakpoint()']

  - id: py-bare-except
    title: Bare `except` that does not re-raise
    cwe: CWE-396
    severity: NOTE
    explanation: It also swallows Ctrl-C and `SystemExit`, and hides bugs as if they were expected failures.
    fix: Name the exceptions that you expect.
    rule:
      kind: except_clause
      regex: '^except ?:'
      not: {has: {stopBy: end, kind: raise_statement}}
    must_match: ["try:\n    run()\nexcept:\n    pass"]
    must_not_match: ["try:\n    run()\nexcept:\n    undo()\n    raise", "try:\n    run()\nexcept OSError:\n    pass"]

  - id: py-open-umask
    title: New files become writable by everyone
    cwe: CWE-732
    severity: NOTE
    explanation: With a mask of zero that is never restored, every local user can change what the process creates.
    fix: Use `os.umask(0o077)`, or `0o022` for files that others may read.
    rule:
      call: '^os\.umask$'
      argument: {regex: '^0o?0*$'}
      inside: {kind: expression_statement}
    must_match: ['os.umask(0)']
    must_not_match: ['previous = os.umask(0)', 'os.umask(0o077)']
