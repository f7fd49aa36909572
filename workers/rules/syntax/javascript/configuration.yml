utils:
  secret-literal:
    kind: string
    regex: '^.\S{4,}.$'
    not: {regex: '(?i)passw(or)?d["'']$|^.(password|secret|token|required|optional|string).$|[<{$*]|x{4}|example|your|^.[/#.]|://|^.[a-z]+([_.:-][a-z]+)*[_.:-](key|token|secret|auth).$|(?-i)^.[A-Z_]+.$'}
  secret-name:
    regex: '(?i)(passw(or)?d|secret|(secret|api|private|access|crypto|encryption|signing)_?key|(auth|access|api)_?token)["'']?$'
    any: [{kind: identifier}, {kind: property_identifier}, {kind: member_expression}, {kind: string}]
  secret-value:
    any:
      - matches: secret-literal
      - {kind: binary_expression, regex: '^process\.env\.', has: {field: right, matches: secret-literal}}

rules:
  - id: js-hard-coded-credential
    title: Credential written in the source
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the code or its history has the credential, and every installation shares it.
    fix: Read it from the environment, with no fallback, and replace the value that was exposed.
    rule:
      any:
        - {kind: variable_declarator, all: [{has: {field: name, matches: secret-name}}, {has: {field: value, matches: secret-value}}]}
        - {kind: pair, all: [{has: {field: key, matches: secret-name}}, {has: {field: value, matches: secret-value}}]}
        - {kind: assignment_expression, all: [{has: {field: left, matches: secret-name}}, {has: {field: right, matches: secret-value}}]}
        - {call: '^(jwt|jsonwebtoken)\.(sign|verify)$|\.create(Hmac|Cipheriv)$', argument: {kind: string, regex: '...'}, position: 2}
        - {call: '^cookieParser$', argument: {kind: string}}
        - {kind: pair, regex: '^(secret|keys)\s*:\s*\[?["''].{3}', inside: {inside: {inside: {call: '(?i)session$|jwt$'}}}}
    must_match:
      - 'app.use(session({ secret: "red tulip" }))'
      - 'const JWT_SECRET = process.env.JWT_SECRET || "tulip-42"'
      - 'mysql.connect({ user: "app", password: "tulip-42" })'
      - jwt.sign(claims, "tulip")
    must_not_match:
      - 'const labels = { password: "Password", newPassword: "Choose a new one" }'
      - const RESET_PASSWORD = "RESET_PASSWORD"
      - 'const rules = { password: "required" }'
      - const apiKey = process.env.API_KEY
      - const AUTH_TOKEN = "shop.auth"

  - id: js-weak-hash
    title: MD5 or SHA-1 in use
    cwe: CWE-328
    severity: NOTE
    explanation: Collisions can be computed for both, which matters wherever the hash vouches for something.
    fix: Use SHA-256.
    rule:
      any:
        - {call: '(^|\.)createHash$', argument: {kind: string, regex: '(?i)^.(md[45]|sha-?1).$'}}
        - call: '^(md5|sha1|CryptoJS\.(MD5|SHA1))$'
      # The next rule reports these.
      not:
        any:
          - regex: '(?i)passw'
          - inside: {kind: member_expression, inside: {kind: call_expression, regex: '(?i)passw'}}
    must_match: ['crypto.createHash("md5")']
    must_not_match: ['crypto.createHash("sha256")', 'crypto.createHash("md5").update(password)']
  - id: js-weak-password-hash
    title: Password hashed with a fast hash
    cwe: CWE-916
    severity: NON_BLOCKING
    explanation: A stolen table of such hashes can be tried at billions of guesses a second.
    fix: Use scrypt, Argon2 or bcrypt.
    rule:
      call: '(?s)createHash\(.*\)\.update$|^(md5|sha1|sha256|CryptoJS\.(MD5|SHA\d+))$'
      argument: {regex: '(?i)passw'}
    must_match: ['crypto.createHash("sha256").update(password).digest("hex")']
    must_not_match: ['crypto.createHash("sha256").update(content).digest("hex")']

  - id: js-weak-cipher
    title: Broken cipher or mode
    cwe: CWE-327
    severity: NON_BLOCKING
    explanation: DES, RC4 and Blowfish can be broken, ECB shows repeated blocks, and `createCipher` reuses its IV.
    fix: Use `createCipheriv("aes-256-gcm", key, iv)` with a random IV.
    rule:
      any:
        - {call: '(^|\.)create(C|Dec)ipheriv$', argument: {kind: string, regex: '(?i)des|rc[24]|^.bf|ecb'}, position: 1}
        - call: '^crypto\.createCipher$|^CryptoJS\.(DES|TripleDES|RC4)\.encrypt$'
    must_match: ['crypto.createCipheriv("aes-128-ecb", key, null)']
    must_not_match: ['crypto.createCipheriv("aes-256-gcm", key, iv)']

  - id: js-weak-random
    title: Secret made with `Math.random`
    cwe: CWE-338
    severity: NON_BLOCKING
    explanation: A few outputs of `Math.random` give away all the later ones.
    fix: Use `crypto.randomBytes`, `crypto.randomInt` or `crypto.randomUUID`.
    rule:
      call: '^Math\.random$'
      inside:
        stopBy: {matches: function}
        any:
          - {kind: variable_declarator, has: &secret-holder {field: name, regex: '(?i)token|secret|passw|otp$|nonce|salt|session_?id|api_?key|(reset|verif\w*)_?code'}}
          - {kind: function_declaration, has: *secret-holder}
          - {kind: assignment_expression, has: {<<: *secret-holder, field: left}}
    must_match: ['const resetToken = Math.random().toString(36).slice(2)']
    must_not_match: ['const jitter = Math.random() * 100']

  - id: js-plain-text-password
    title: Password compared as plain text
    cwe: CWE-256
    severity: NON_BLOCKING
    explanation: A stored password that equals the submitted one was stored without hashing.
    fix: Store a scrypt, Argon2 or bcrypt hash and check it with that library.
    rule:
      kind: binary_expression
      regex: '^(req\.body\.)?password\s*[!=]==?\s*\w*([uU]ser|[aA]ccount|row)\w*\.password$|^\w*([uU]ser|[aA]ccount|row)\w*\.password\s*[!=]==?\s*(req\.body\.)?password$'
    must_match: ['if (user.password === req.body.password) login()']
    must_not_match: ['if (req.body.password !== req.body.confirmation) fail()']

  - id: js-tls-unverified
    title: TLS certificates are not checked
    cwe: CWE-295
    severity: NON_BLOCKING
    explanation: Anyone on the network path can pose as the server.
    fix: Remove the setting, and pass a private authority's certificate as `ca`.
    rule:
      any:
        - {matches: option-off, regex: '^.?(rejectUnauthorized|strictSSL)\b'}
        - {kind: assignment_expression, regex: '^process\.env\W+NODE_TLS_REJECT_UNAUTHORIZED\W+0.?$'}
    must_match: ['new https.Agent({ rejectUnauthorized: false })', 'process.env.NODE_TLS_REJECT_UNAUTHORIZED = "0"']
    must_not_match: ['new https.Agent({ rejectUnauthorized: true })']

  - id: js-cors-any-origin
    title: Any site may make requests with the visitor's credentials
    cwe: CWE-942
    severity: NON_BLOCKING
    explanation: Echoing the caller's origin lets every site read what a signed-in visitor can.
    fix: List the origins that are allowed.
    rule:
      kind: object
      all:
        - has: {kind: pair, regex: '^origin\s*:\s*(true|.\*.)$'}
        - has: {kind: pair, regex: '^credentials\s*:\s*true$'}
    must_match: ['app.use(cors({ origin: true, credentials: true }))']
    must_not_match: ['app.use(cors({ origin: "https://example.com", credentials: true }))']

  - id: js-cookie-readable
    title: Session cookie that scripts can read
    cwe: CWE-1004
    severity: NON_BLOCKING
    explanation: Without `httpOnly`, any injected script can steal the session.
    fix: 'Set `httpOnly: true`, `secure: true` and `sameSite`.'
    rule:
      any:
        - {matches: option-off, regex: '^httpOnly\b', inside: {stopBy: end, call: '(?i)session$'}}
        - all:
            - {call: '^(res|response)\.cookie$', argument: {regex: '(?i)sess|token|auth|jwt|sid\b', not: {regex: '(?i)[cx]srf'}}, position: 1}
            - not: {argument: {any: [{regex: 'httpOnly\s*:\s*[^f\s]|\.\.\.'}, {not: {kind: object}}]}, position: 3}
    must_match: ['res.cookie("session", id)', 'app.use(session({ cookie: { httpOnly: false } }))']
    must_not_match: ['res.cookie("session", id, { httpOnly: true })', 'res.cookie("theme", "dark")', 'res.cookie("session", id, options)']
  - id: js-cookie-insecure
    title: Cookie that is also sent without TLS
    cwe: CWE-614
    severity: NON_BLOCKING
    explanation: A single plain HTTP request shows the cookie to the network.
    fix: 'Set `secure: true` in production.'
    rule:
      matches: option-off
      regex: '^secure\b'
      inside: {inside: {any: [{kind: pair, regex: '^cookie\b'}, {kind: arguments, inside: {call: '\.cookie$'}}]}}
    must_match: ['session({ cookie: { secure: false } })']
    must_not_match: ['createTransport({ port: 587, secure: false })']

  - id: js-csrf-off
    title: CSRF protection is switched off
    cwe: CWE-352
    severity: NON_BLOCKING
    explanation: Another site can submit forms in the name of a signed-in visitor.
    fix: Remove the setting, and exempt single routes that use no cookies.
    rule: {matches: option-off, regex: '^(csrf|csrfPrevention|checkOrigin)\s*:'}
    must_match: ['lusca({ csrf: false })']
    must_not_match: ['lusca({ csrf: true })']

  - id: js-jwt-unverified
    title: JWT accepted without a valid signature
    cwe: CWE-347
    severity: BLOCKER
    explanation: Anyone can write such a token, with any claims.
    fix: Call `jwt.verify` with the key and a fixed list of signing algorithms.
    rule: {call: '\.verify$', argument: {kind: object, regex: '(?i)algorithms\s*:\s*\[[^\]]*.none.'}}
    must_match: ['jwt.verify(token, key, { algorithms: ["HS256", "none"] })']
    must_not_match: ['jwt.verify(req.cookies.token, key, { algorithms: ["HS256"] })']

  - id: js-xml-entities
    title: XML parser expands external entities
    cwe: CWE-611
    severity: NON_BLOCKING
    explanation: A document can then include local files and make the server fetch URLs.
    fix: Remove `noent`.
    rule: {call: '\.parseXml(String|Async)?$', argument: {kind: object, regex: '\bnoent\s*:\s*true'}}
    must_match: ['libxml.parseXml(text, { noent: true })']
    must_not_match: ['libxml.parseXml(text, { noblanks: true })']

  - id: js-autoescape-off
    title: Templates do not escape their output
    cwe: CWE-79
    severity: NON_BLOCKING
    explanation: Every value in every template is then written as raw HTML.
    fix: Leave escaping on, and mark single trusted values instead.
    rule: {matches: option-off, regex: '^autoescape\b'}
    must_match: ['nunjucks.configure("views", { autoescape: false })']
    must_not_match: ['nunjucks.configure("views", { autoescape: true })']

  - id: js-stack-trace-sent
    title: Stack trace sent to the client
    cwe: CWE-209
    severity: NON_BLOCKING
    explanation: It shows paths, libraries and often queries to whoever caused the error.
    fix: Log the error, and answer with a fixed message.
    rule:
      call: '(?s)^(res|response|reply)\b.*\.(send|json|end|write)$'
      has: {field: arguments, not: {regex: 'NODE_ENV|[dD]ev'}, has: {stopBy: end, kind: member_expression, regex: '^(e|ex|err|error)\.stack$'}}
    must_match: ['res.status(500).json({ error: err.stack })']
    must_not_match: ['res.status(500).json({ error: "failed" })']

  - id: js-secret-logged
    title: Secret written to a log
    cwe: CWE-532
    severity: NON_BLOCKING
    explanation: Logs are kept longer, and read by more people, than the secret should be.
    fix: Leave the value out of the message.
    rule:
      call: '^(console|log|logger)\.(log|info|debug|warn|error)$'
      argument:
        any:
          - &secret {matches: secret-name, not: {kind: string}}
          - {any: [{kind: binary_expression}, {kind: template_string}], has: {any: [*secret, {kind: template_substitution, has: *secret}]}}
    must_match: ['console.log("login", req.body.password)', 'logger.debug(`key ${apiKey}`)']
    must_not_match: ['console.log("wrong password")', 'console.log(password.length)']

  - id: js-secret-in-web-storage
    title: Secret kept in web storage
    cwe: CWE-922
    severity: NON_BLOCKING
    explanation: Every script on the page can read it, and it stays on disk after the visitor leaves.
    fix: Keep it on the server, and give the browser only an `HttpOnly` session cookie.
    rule:
      call: '\b(local|session)Storage\.setItem$'
      argument: {regex: '(?i)(passw(or)?d|secret|api_?key|private_?key|card_?number|credit_?card|\bssn|\bcvv)["'']?$'}
      position: 1
    must_match: ['localStorage.setItem("password", input.value)']
    must_not_match: ['localStorage.setItem("theme", "dark")']

  - id: js-unguarded-route
    title: Route lacks the guard that its neighbours have
    cwe: CWE-862
    severity: NON_BLOCKING
    explanation: The routes next to this one check who is calling, and this one, which changes data, does not.
    fix: Add the same middleware, or move the route to a router for public routes.
    rule:
      kind: expression_statement
      all:
        - has:
            call: '^(app|\w*[rR]outer)\.(post|put|patch|delete)$'
            all:
              - {argument: {kind: string, not: {regex: '(?i)log-?(in|out)|sign|regist|forgot|reset|hook|callback|public|auth|token|verif|contact|search'}}, position: 1}
              - not: {argument: {pattern: $_}, position: 3}
              - not: {regex: '(?i)auth|session|req\.user|token'}
        - follows: &guarded
            has:
              call: '^(app|\w*[rR]outer)\.(get|post|put|patch|delete)$'
              position: 2
              argument:
                regex: '(?i)^[\w.]*(auth(enticated?|ori[sz]ed?|Middleware|Required)?|logged_?in|protect|(require|ensure|is)(Login|Admin|User|Role)|verifyToken)\b'
                precedes: {stopBy: end, pattern: $_}
        - any: [{precedes: *guarded}, {follows: {<<: *guarded, follows: *guarded}}]
    must_match: ['router.get("/a", requireAuth, list); router.delete("/a/:id", remove); router.put("/a/:id", requireAuth, save);']
    must_not_match:
      - 'router.get("/a", requireAuth, list); router.post("/login", login); router.put("/a/:id", requireAuth, save);'
      - 'router.get("/a", list); router.delete("/a/:id", remove); router.put("/a/:id", save);'

  - id: js-debugger
    title: Debugger statement left in the code
    cwe: CWE-489
    severity: NOTE
    explanation: It stops the program whenever developer tools are attached.
    fix: Delete it.
    rule: {kind: debugger_statement}
    must_match: ['function f() { debugger; }']
    must_not_match: ['const word = "debugger"']
