files: '\.(env|ya?ml|json|toml|ini|cfg|conf|cnf|properties|tfvars)$|^\.(env\..+|npmrc|pypirc|flaskenv|s3cfg|boto|git-credentials)$|^credentials$'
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
  - <<: *credential
    id: netrc-credential
    files: '^[._]?netrc$|^\.authinfo$'
    example_file: .netrc
    words: [password]
    pattern: '(?<!\S)password\s{1,80}"?(?P<at>(?P<value>[^\s"]{3,200}))'
    unless: &bare_placeholder '(?i)^(?:\$[{(]|\$[a-z_]+$|[<{]|%\w+%$|@\w+@$|__|password$|(?-i:[A-Z]+(?:_[A-Z]+)+$))|x{4}|\*{3}|\.{3}|your|example|placeholder|dummy|replace|change.?me|redacted|\{\{'
    must_match: ['machine a.test login app password !tulip', "machine a.test\n\tlogin app\n\tpassword\ttulip"]
    must_not_match: ['machine a.test login app password ${TOKEN}', '# password tulip']
  - <<: *credential
    id: pgpass-credential
    files: '^\.?pgpass(\.conf)?$'
    example_file: .pgpass
    words: []
    pattern: '(?m)^(?:(?:\\.|[^:\\\n]){1,200}:){4}(?P<value>\S.{2,199})'
    unless: *bare_placeholder
    must_match: ['db:5432:shop:app:tulip', '*:*:*:app:*tu\:lip']
    must_not_match: ['hostname:port:database:username:password', 'db:5432:shop:app:']
  - <<: *credential
    id: registry-credential
    title: Registry login written in a tool's file
    files: '\.(json|dockercfg|dockerconfigjson|npmrc|yarnrc|yarnrc\.yml|terraformrc)$'
    example_file: config.json
    words: ['"auth"', _auth, authident, identitytoken, credentials]
    pattern: '(?m)(?:"(?:auth|identitytoken)"[ \t]*:[ \t]*"(?=[\w+/=.-]{12})(?=[a-z]{0,40}[A-Z])(?![a-z]*(?:[A-Z][a-z]{2,})+")|(?:^|:)_auth[ \t]*=[ \t]*"?|npmAuthIdent:[ \t]*"?|^[ \t]{0,8}token[ \t]*=[ \t]*")(?P<value>[^\s"]{8,2000})'
    unless: *bare_placeholder
    must_match: ['{"auths": {"a.test": {"auth": "YXBwOnR1bGlwLTQy"}}}', '//a.test/:_auth=YXBwOnR1bGlwLTQy']
    must_not_match: ['{"auth": "authenticated"}', '{"auth": "BearerTokenScheme"}', '_auth=${NPM_AUTH}']
  - <<: *credential
    id: shell-credential
    title: Credential written in a script
    files: '\.(sh|bash|zsh|ksh|csh|fish|bat|cmd|mk|envrc|bashrc|zshrc|zshenv|profile|bash_profile)$|^(gnu)?makefile$'
    # A Makefile's passwords are mostly those of a developer's own services.
    minor_paths: '(^|[/._-])(dev|devcontainer|development|local|test|testing|ci|contrib|demo)[/._-]|makefile$'
    example_file: deploy.sh
    words: [pass, pwd, secret, key, token]
    pattern: '(?im)(?:(?:^|&&|;)[ \t]{0,40}(?:(?:export|local|readonly|env|declare -\w+|set)[ ]"?)?|^[ \t]{0,40}(?P<spaced>setenv|set -\w+)[ ])\w{0,60}?(?:password|passwd|passphrase|_pass|_pwd|secret|_token|(?:api|secret|secret_access|private|signing|encryption)_?key)(?(spaced)[ ]|(?:=|[ ][:?]?=[ ]))["'']?(?P<value>(?:\$\{\w+:-)?[^\s"''`;$]{4,200})(?=["'';\s]|$)'
    unless: '(?i)^(?:\$\{\w+:-)?(?:[<{\[(%/~\\-]|\./|__|@\w+@$|(?:true|false|null|none|unset|password)\}?$|(?-i:[A-Z]+(?:_[A-Z]+)+$))|x{4}|\*{3}|\.{3}|your|example|placeholder|dummy|replace|change.?me|redacted|\{\{|\.(?:pem|key|txt|json|p12)$|\w-(?:secret|tls|credentials)$'
    must_match:
      - "export DB_PASSWORD='!tulip'"
      - 'PGPASSWORD=tulip psql shop'
      - ': ; API_TOKEN="${API_TOKEN:-tulip-42}"'
      - 'set -gx DB_PASSWORD tulip'
    must_not_match:
      - 'export DB_PASSWORD="$1"'
      - 'DB_PASSWORD=$(cat secret)'
      - 'API_TOKEN="${API_TOKEN:-}"'
      - 'PRIVATE_KEY=certs/$name'
      - 'ASK_PASSWORD=false'
      - 'echo "set DB_PASSWORD=something first"'
  # For the languages that the flow engine and the syntax rules do not read.
  - &in_source
    <<: *credential
    id: source-credential
    title: Hard-coded credential
    files: '\.(kts?|scala|sbt|groovy|gradle|swift|dart|lua|r|jl|mm?|c|h|cc|cpp|cxx|hpp|pl|pm|psm?1|exs?|erl|hs|ml|clj[sc]?|fsx?|vbs?|zig|nim|cr|pas|sol|tcl|coffee|tf|hcl|bicep|nix)$|^(jenkins|vagrant|fast)file$'
    except_paths: 'locale|i18n|l10n|translation'
    example_file: Settings.kt
    comments: '(?m)^[ \t]*(?://|#(?!define)|--|;|/?\*).*'
    pattern: '(?i)(?:password|passwd|passphrase|_pass|secret|(?:api|secret|secret_?access|private|signing|encryption)[_-]?key|secret_key_base|(?:auth|access|api|bot)[_-]?token)(?:["'']?(?:\[\d{0,4}\]|[ ]?:[ ]?[\w?]{1,20}|[ ]As[ ]String)?[ \t]{0,40}(?:=>|:=|<-|=|:)[ \t]{0,40}|[ \t]{1,40})[@L]?(?P<quote>["''])(?P<value>[^\s"'']{6,200})(?P=quote)(?![ ]?[+:])'
    unless: '(?i)^(?:[<{\[(%/~\\,.:)+]|__|@\w+@$|[a-z]+(?:[_.:/-]+[a-z]+)+$|(?-i:[A-Za-z][a-z]+(?:[A-Z][a-z]+)+$)|[a-z]*(?:passw(?:or)?d|secret|key|token|authorization|string|required|optional)s?\W?$)|^\$[a-z_]|^microsoft\.|[$#]\{|\$\(|\\\(|%[sd@]|://|x{4}|\*{3}|\.{3}|your|example|placeholder|dummy|replace|change.?me|redacted|\{\{|\.(?:pem|key|txt|json|p12)$'
    must_match:
      - 'const val JWT_SECRET_KEY = "tulip-42"'
      - 'let apiKey: String = "tulip-42"'
      - '#define DB_PASSWORD "tulip-42"'
      - 'static const char password[] = "marigold";'
      - "signingConfigs { release { storePassword 'tulip-42' } }"
      - 'config :shop, Repo, password: "tulip-42"'
    must_not_match:
      - 'const val KEY_PASSWORD = "pref_password"'
      - 'val password = "${env.PASSWORD}"'
      - 'val password = System.getenv("DB_PASSWORD")'
      - 'println("Wrong password " + name + "!")'
      - "resource dbSecret 'Microsoft.KeyVault/vaults/secrets@2023-07-01' = {"
      - 'val apiKey = "YOUR-KEY-123"'
      - '// val password = "tulip-42"'
  - <<: *in_source
    id: connection-string-credential
    title: Connection string with a password
    files: '\.(env|ya?ml|json|toml|ini|cfg|conf|properties|tfvars|tf|bicep|xml|config|udl|cs|vbs?|fsx?|asp|java|kts?|scala|groovy|gradle|[cm]?[jt]s|go|php|rb|rs|pl|pm|r|c|cc|cpp|psm?1|sh)$|^\.env\.'
    except_paths: '(^|[/._-])(sample|template|dist)([/._-]|$)|[._-]example\b|locale|i18n|l10n|openapi|swagger|\.github/|\.gitlab-ci|\.travis|\.circleci/'
    example_file: appsettings.json
    words: [password=, pwd=, accountkey=, accesskey=]
    pattern: '(?i)(?:\b(?:server|data source|host|user id|uid|dsn|dbname|accountname|endpoint)=|\bjdbc:)[^\n"]{1,300}?[;&? ](?:password|pwd|accountkey|sharedaccesskey)=(?P<value>[^\s;&"''<]{3,200})'
    unless: '(?i)^(?:[$%{\[(#?\\]|__|@\w+@?$|(?:my)?(?:password|secret|pwd)$|(?-i:[A-Z]+(?:_[A-Z]+)+$))|x{4}|\*{3}|\.{3}|your|example|placeholder|dummy|replace|change.?me|redacted'
    must_match:
      - '{"Shop": "Server=db;User Id=app;Password=tulip!;"}'
      - 'url=jdbc:mysql://db/shop?user=app&password=tulip'
      - 'sql.Open("postgres", "host=db user=app password=tulip")'
    must_not_match:
      - '$"Server=db;Password={password};"'
      - '"host=%s password=%s"'
      - '"Server=db;Password=" + password'
