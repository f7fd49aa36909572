files: '\.(env|ya?ml|json|toml|ini|cfg|conf|cnf|properties|tfvars)$|^\.(env\..+|npmrc|pypirc|flaskenv)$'
# Samples, translations, API descriptions and CI's throwaway services hold no real credentials.
except_paths: 'example|sample|template|\.dist\b|locale|i18n|l10n|lang/|/values[^/]*/|translation|messages|openapi|swagger|schema|[.-]lock\.|\.github/|\.gitlab-ci|\.travis|\.circleci/'
# Settings for a developer's own machine, or for running the tests.
minor_paths: '(^|[/._-])(dev|devcontainer|development|local|test|testing|ci|contrib|demo)[/._-]|(^|/)(setup\.cfg|tox\.ini|pytest\.ini)$'
example_file: config.yml
comments: '(?m)^[ \t]*[#;].*'

rules:
  - &credential
    id: config-credential
    title: Credential written in a configuration file
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the repository or its history has the credential, and every installation shares it.
    fix: Supply it from the environment or a secret store, and replace the value that was exposed.
    words: [passw, secret, key, token, _pass]
    # A value that asks to be changed, or a plain word for the database that runs beside the program.
    minor: >-
      (?x)(?i:change[_-]?(?:me|this|it))
      |\b(?:POSTGRES\w{0,9}|PG|MYSQL|MARIADB|MONGO\w{0,12}|REDIS|RABBITMQ_DEFAULT)_?(?:ROOT_)?PASS(?:WORD)?
      ["']?\s{0,9}[:=]\s{0,9}["']?(?:\$\{\w+:-?)?[a-z_-]{1,20}\d{0,3}\b
      |(?i:datasource|database|db)[._](?i:password)\s{0,9}[:=]\s{0,9}["']?\$\{\w+:-?[a-z_-]{1,20}\d{0,3}\}
    pattern: '(?im)(?:^[ \t]*(?:-[ \t]+|export[ \t]+)?["'']?|[{,][ \t]*"|:_)[\w.-]{0,60}?(?:password|passwd|_pass|secret|(?:api|secret|secret_access|private|signing|encryption)[_.-]?key|(?:auth|access|api|bot)[_.-]?token)["'']?[^\S\n]*[:=][^\S\n]*["'']?(?P<value>(?:\$\{\w+:-?)?[^\s"'',]{4,200})["'']?[ \t]*(?:[,}]|$|[ \t]#)'
    unless: &placeholder '(?i)^(?:\$\{\w+(?::[-?]?|:\?.*)?\}|\$[^{]|\$\{[^:]*$|[<{\[(%!&*@/~|>#]|\./|__|enc[(\[]|(?:true|false|null|none|string|required|optional)$|[\^=]?\d+\.\d+|(?-i:[A-Z]+(?:_[A-Z]+)+$|Password$))|x{4}|\*{3}|\.{3}|your|example|placeholder|dummy|replace|please|choose|redacted|\{\{|\.(?:pem|key|txt|json|p12)$|\w-(?:secret|tls|credentials)$'
    must_match:
      - 'password: tulip-42'
      - "environment:\n  - DB_PASSWORD=tulip"
      - '{"name": "app", "apiKey": "tulip-42"}'
      - 'export JWT_SECRET="${JWT_SECRET:-tulip}"'
    must_not_match:
      - 'password: ${DB_PASSWORD}'
      - 'password: "{{ vault_password }}"'
      - 'password: Enter your password'
      - 'API_KEY=<your key>'
      - 'password_min_length: 1200'
      - '# password: tulip-42'
  - <<: *credential
    id: config-credential-in-url
    title: Connection URL with a password
    words: ['://']
    pattern: '://[\w.-]{0,60}:(?P<value>[^\s/@"'']{3,100})@[\w.-]{1,100}'
    # A plain word, for a host that only this machine or its containers can name.
    minor: '(?i:change[_-]?(?:me|this|it))|:[a-z_-]{1,20}\d{0,3}@(?:[\w-]+|127\.0\.0\.1)$'
    must_match: ['url: postgres://app:tulip@db/app']
    must_not_match: ['url: postgres://app:${PASSWORD}@db/app', 'url: https://example.com:8443/@me']
  - <<: *credential
    id: xml-credential
    files: '\.(xml|config)$'
    example_file: settings.xml
    pattern: '(?i)(?:<(?:password|passwd|secret|api-?key)>|\spassword="|"(?:[\w.]{0,40}password)"\s+value=")(?P<value>[^\s<"]{3,200})[<"]'
    once: true
    must_match: ['<user><password>tulip</password></user>', '<property name="password" value="tulip"/>']
    must_not_match: ['<password>${env.PASSWORD}</password>']
