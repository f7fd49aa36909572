files: '^(docker|container)file(\.(?!md$|py$|go$|js$|ts$|rb$|dockerignore$).*)?$|\.dockerfile$'
example_file: Dockerfile
comments: '(?m)^[ \t]*#.*'

rules:
  - id: docker-root-user
    title: Image runs as root
    cwe: CWE-250
    severity: NOTE
    explanation: The last stage sets no unprivileged user, so a flaw in the program gives root in the container.
    fix: Create a user and switch to it with `USER`.
    pattern: '(?ims)^[ \t]*(?P<at>FROM\b[^\n]*)(?!.*^[ \t]*FROM\s)(?!.*^[ \t]*USER\s+(?!root\b|0\b)(?!.*^[ \t]*USER\s))'
    unless: '(?i)nonroot|unprivileged|rootless'
    must_match: ["FROM python:3.12\nCMD run", "FROM a:1\nUSER app\nFROM b:1", "FROM a:1\nUSER app\nUSER root"]
    must_not_match: ["FROM a:1\nUSER root\nRUN setup\nUSER app", "FROM a:1 AS build\nFROM b:1\nUSER 1000"]

  - id: docker-unpinned-image
    title: Base image has no fixed version
    cwe: CWE-1357
    severity: NOTE
    explanation: Each build may start from different software.
    fix: Name a version, or better a digest.
    pattern: '(?im)^[ \t]*FROM[ \t]+(?:--\S+[ \t]+)?(?!scratch\b)(?:[\w./-]+:latest|(?:[\w.-]+/)+[\w.-]+|alpine|ubuntu|debian|python|node|golang|nginx|ruby|php|rust|openjdk)(?=\s|$)'
    must_match: ['FROM node', 'FROM example/app:latest AS build']
    must_not_match: ["FROM node:22 AS build\nFROM build", 'FROM scratch']

  - id: docker-download-and-run
    title: Build runs a download without checking it
    cwe: CWE-494
    severity: NOTE
    explanation: Whoever controls that address at build time controls the image.
    fix: Download a fixed version and verify its checksum, as `ADD --checksum` does.
    pattern: '(?m)\b(?:curl|wget)\b(?:[^|;&\n]|(?<=\\)\n){1,400}\|\s*(?:sudo\s+(?:-E\s+)?)?(?:ba|z)?sh\b|^ADD[ \t]+https?://'
    must_match: ["RUN curl -fsSL https://example.com/install \\\n  | sh"]
    must_not_match: ['RUN curl -fsSL https://example.com/a.tgz | sha256sum']

  - id: docker-tls-unverified
    title: Build downloads without checking certificates or signatures
    cwe: CWE-295
    severity: NON_BLOCKING
    explanation: Anyone on the network path can put their own software into the image.
    fix: Remove the option, and install the authority's certificate if it is a private one.
    pattern: '\bcurl\b[^|;&\n]{0,300}\s(?:-[sSLfO]{0,4}k[sSLfO]{0,4}|--insecure)\s|--no-check-certificate|--allow-unauthenticated|--nogpgcheck|NODE_TLS_REJECT_UNAUTHORIZED[= ]"?0|strict-ssl[= ]false'
    must_match: ['RUN curl -sk https://example.com/a -o a']
    must_not_match: ['RUN curl -sSL https://example.com/a -o a']

  - id: docker-credential
    title: Credential built into an image
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can pull the image can read it from the layer history.
    fix: Pass it when the container starts, or use `RUN --mount=type=secret`, and replace the value.
    pattern: '(?im)^[ \t]*(?:(?:ENV|ARG)[ \t]+|(?=\w+=))\w{0,60}(?:password|passwd|secret|token|(?:api|secret|access|private)_?key)[= \t]["'']?[^\s"''$</\\]{4}|\becho[ \t]+["'']?\w+:[^\s$"'']+["'']?[ \t]*\|[ \t]*chpasswd'
    must_match: ['ENV DB_PASSWORD=tulip-42', 'RUN echo "root:tulip" | chpasswd']
    must_not_match: ['ARG NPM_TOKEN', 'ENV DB_PASSWORD=${DB_PASSWORD}', 'ENV DB_PASSWORD_FILE=/run/secrets/db']

  - id: docker-world-writable
    title: Files in the image are writable by everyone
    cwe: CWE-732
    severity: NOTE
    explanation: Any process in the container can replace the program.
    fix: Give the files to the user that runs the program, with `COPY --chown`.
    pattern: '\bchmod[ =](?:-R )?0?777\b'
    must_match: ['RUN chmod -R 777 /app']
    must_not_match: ['RUN chmod 755 /app']
