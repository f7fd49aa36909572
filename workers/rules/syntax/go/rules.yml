utils:
  secret-name: {regex: '(?i)^[\w.]*(passw(or)?d|secret|(secret|api|private|access|signing|jwt|encryption)_?key|(auth|access|api)_?token)$', pattern: $_}
  secret-literal:
    kind: interpreted_string_literal
    regex: '^.\S{4,}.$'
    not: {regex: '(?i)(passw(or)?d|secret|key|token)"$|[<{$*%/]|x{4}|example|your|(?-i)^.[A-Z_]+.$'}
  secret-value:
    any: [{matches: secret-literal}, {kind: type_conversion_expression, has: {field: operand, matches: secret-literal}}]

rules:
  - &sql
    id: go-sql-injection
    title: Request data reaches an SQL statement
    cwe: CWE-89
    severity: BLOCKER
    explanation: Whoever controls a part of the statement's text can read or change any table that the connection can.
    fix: Keep the statement constant and pass values separately, as in `db.Query("... WHERE id = ?", id)`.
    rule:
      any:
        - {call: &plain '\.(Query|QueryRow|Queryx|QueryRowx|Exec|MustExec|Prepare|Raw|Order)$', argument: {matches: request-data}, position: 1}
        - {call: &with-context '\.(Query|QueryRow|Exec|Prepare)Context$|(?i:db|tx)\.(Get|Select)$', argument: {matches: request-data}, position: 2}
        - {call: '\.Where$', argument: {all: [{not: {kind: identifier}}, {matches: request-data}]}, position: 1}
        - all: [{call: *plain, argument: {regex: '^(ctx|context\.)'}, position: 1}, {argument: {matches: request-data}, position: 2}]
    must_match:
      - 'func h(w http.ResponseWriter, r *http.Request) { id := r.URL.Query().Get("id"); q := fmt.Sprintf("SELECT * FROM t WHERE id = %s", id); db.Query(q) }'
      - 'func h(c *gin.Context) { var in Login; if err := c.ShouldBindJSON(&in); err != nil { return }; db.QueryContext(ctx, "SELECT " + in.Name) }'
    must_not_match:
      - 'func h(r *http.Request) { db.Query("SELECT * FROM t WHERE id = ?", r.FormValue("id")) }'
      - 'func h(r *http.Request) { id, _ := strconv.Atoi(r.FormValue("id")); db.Query(fmt.Sprintf("SELECT %d", id)) }'
      - 'func h(r *http.Request) { c := r.FormValue("c"); if !slices.Contains(columns, c) { return }; db.Query("SELECT " + c) }'
  - <<: *sql
    id: go-sql-assembled
    title: SQL statement assembled from variables
    severity: NON_BLOCKING
    rule:
      any:
        - {call: *plain, argument: {matches: sql-with-value}, position: 1}
        - {call: *with-context, argument: {matches: sql-with-value}, position: 2}
    must_match: ['func f(n string) { q := fmt.Sprintf("SELECT * FROM t WHERE n = ''%s''", n); db.Exec(q) }']
    must_not_match: ['func f(n string) { db.Exec(fmt.Sprintf("SELECT * FROM %s WHERE n = ?", table), n) }']

  - &command
    id: go-command-injection
    title: Request data reaches a command
    cwe: CWE-78
    severity: BLOCKER
    explanation: The value names the program, or is part of a script that a shell interprets.
    fix: Run a fixed program without a shell, and pass the value as one argument.
    rule:
      any:
        - all: [&shell {call: '^exec\.Command(Context)?$', argument: {regex: '^"(-c|/[cC])"$'}}, {argument: {matches: request-data}}]
        - {call: '^exec\.Command$', argument: {matches: request-data}, position: 1}
        - {call: '^exec\.CommandContext$', argument: {matches: request-data}, position: 2}
    must_match: ['func h(r *http.Request) { exec.Command("sh", "-c", "ping " + r.FormValue("host")).Run() }']
    must_not_match: ['func h(r *http.Request) { exec.Command("ping", r.FormValue("host")).Run() }']
  - <<: *command
    id: go-command-assembled
    title: Shell command assembled from variables
    severity: NON_BLOCKING
    rule: {all: [*shell, {argument: {matches: assembled-text}}]}
    must_match: ['func f(d string) { exec.Command("bash", "-c", fmt.Sprintf("du %s", d)) }']
    must_not_match: ['func f() { exec.Command("bash", "-c", "du .") }']

  - id: go-xss
    title: Request data is sent back as HTML
    cwe: CWE-79
    severity: BLOCKER
    explanation: Markup in the value runs as script in the visitor's session.
    fix: Render through `html/template` and pass the value as a plain string.
    rule:
      any:
        - {call: '^template\.(HTML|JS|HTMLAttr)$', argument: {matches: request-data}}
        - all:
            - any:
                - {call: '^(fmt\.Fprint(f|ln)?|io\.WriteString)$', argument: {regex: '^(w|rw|writer|c\.Writer)$'}, position: 1}
                - call: '^(w|rw|c\.Writer)\.Write(String)?$'
            - argument: {matches: request-data}
            - not: {inside: {stopBy: end, matches: function, regex: 'text/plain|application/json'}}
    must_match:
      - 'func h(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, "<p>%s</p>", r.FormValue("q")) }'
      - 'func h(w http.ResponseWriter, r *http.Request) { q := r.FormValue("q"); w.Write([]byte("<p>" + q)) }'
    must_not_match: ['func h(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, html.EscapeString(r.FormValue("q"))) }']

  - id: go-template-injection
    title: Request data is parsed as a template
    cwe: CWE-1336
    severity: BLOCKER
    explanation: The template's author can read every field and call every method of the data.
    fix: Keep the template constant and pass the value to `Execute`.
    rule: {call: '(?s)^template\.New\(.*\.Parse$', argument: {matches: request-data}}
    must_match: ['func h(r *http.Request) { template.New("p").Parse("Hello " + r.FormValue("n")) }']
    must_not_match: ['func h(r *http.Request) { url.Parse(r.FormValue("n")) }']

  - id: go-ssrf
    title: Request data chooses the host of an outgoing request
    cwe: CWE-918
    severity: BLOCKER
    explanation: The server can be made to call internal services that trust its address.
    fix: Parse the URL and compare its host with a list of allowed hosts before calling it.
    rule:
      any:
        - {call: '^(http|http\.DefaultClient|httpClient)\.(Get|Head|Post|PostForm)$', argument: {matches: request-url}, position: 1}
        - {call: '^http\.NewRequest$|^net\.Dial(Timeout)?$', argument: {matches: request-url}, position: 2}
        - {call: '^http\.NewRequestWithContext$', argument: {matches: request-url}, position: 3}
    must_match: ['func h(c *gin.Context) { http.Get(c.Query("url")) }']
    must_not_match: ['func h(c *gin.Context) { http.Get("https://api.example.com/users/" + c.Param("id")) }']

  - id: go-path-traversal
    title: Request data chooses a file path
    cwe: CWE-22
    severity: BLOCKER
    explanation: '`../` in the value leaves the intended folder; `filepath.Join` does not prevent that.'
    fix: Open the file through `os.OpenRoot`, or refuse names for which `filepath.IsLocal` is false.
    rule:
      any:
        - {call: '^(os|ioutil)\.(Open|OpenFile|Create|ReadFile|WriteFile|ReadDir|Remove|RemoveAll)$|^(c|ctx)\.(File|SendFile)$', argument: {matches: request-data}, position: 1}
        # `ServeFile` itself refuses `..` in the request's path.
        - {call: '^http\.ServeFile$', argument: {all: [{not: {regex: 'URL\.Path'}}, {matches: request-data}]}, position: 3}
    must_match:
      - 'func h(r *http.Request) { vars := mux.Vars(r); os.ReadFile(filepath.Join(dir, vars["name"])) }'
      - 'func h(r *http.Request) { f := r.FormValue("f"); f, _ = url.PathUnescape(f); os.ReadFile(f) }'
    must_not_match: ['func h(r *http.Request) { os.ReadFile(filepath.Join(dir, filepath.Base(r.FormValue("f")))) }']

  - id: go-open-redirect
    title: Request data chooses where a redirect goes
    cwe: CWE-601
    severity: BLOCKER
    explanation: A link on your domain can send the visitor to any site, which lends credit to phishing.
    fix: Accept only paths that start with a single `/`, or hosts from a fixed list.
    rule:
      call: '^(http|c|ctx)\.Redirect$'
      argument: {all: [{not: {regex: 'URL\.(Path|RawQuery)|RequestURI'}}, {matches: request-url}]}
    must_match: ['func h(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.FormValue("next"), 302) }']
    must_not_match: ['func h(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/posts/" + r.FormValue("id"), 302) }']

  - id: go-log-injection
    title: Request data is spliced into a log line
    cwe: CWE-117
    severity: NOTE
    explanation: A line break in the value forges a log entry.
    fix: Format the value with `%q`, or log it as a field with `log/slog`.
    rule: {call: '^log\.Print(f|ln)?$', argument: {matches: request-data}, not: {regex: '%q'}}
    must_match: ['func h(r *http.Request) { log.Printf("login by %s", r.FormValue("n")) }']
    must_not_match: ['func h(r *http.Request) { log.Printf("login by %q", r.FormValue("n")) }']

  - id: go-hard-coded-credential
    title: Credential written in the source
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the code or the binary has the credential, and every installation shares it.
    fix: Read it from the environment, and replace the value that was exposed.
    rule:
      any:
        - any: [{kind: const_spec}, {kind: var_spec}]
          all: [{has: {field: name, matches: secret-name}}, {has: {field: value, has: {matches: secret-value}}}]
        - any: [{kind: short_var_declaration}, {kind: assignment_statement}]
          all: [{has: {field: left, matches: secret-name}}, {has: {field: right, has: {matches: secret-value}}}]
        - kind: keyed_element
          all: [{has: {nthChild: 1, matches: secret-name}}, {has: {nthChild: 2, has: {matches: secret-value}}}]
        - {call: '\.SignedString$|^sessions\.NewCookieStore$|^aes\.NewCipher$', argument: {regex: '^\[\]byte\("'}}
    must_match: ['var jwtKey = []byte("tulip-42")', 'var c = Config{Password: "tulip-42"}']
    must_not_match: ['const envPassword = "DB_PASSWORD"', 'var password = os.Getenv("P")']

  - id: go-weak-hash
    title: MD5 or SHA-1 in use
    cwe: CWE-328
    severity: NOTE
    explanation: Collisions can be computed for both, which matters wherever the hash vouches for something.
    fix: Use `crypto/sha256`.
    rule: {call: '^(md5|sha1)\.(New|Sum)$'}
    must_match: ['var h = md5.New()']
    must_not_match: ['var h = sha256.New()']
  - id: go-weak-password-hash
    title: Password hashed with a fast hash
    cwe: CWE-916
    severity: NON_BLOCKING
    explanation: A stolen table of such hashes can be tried at billions of guesses a second.
    fix: Use `bcrypt` or `argon2` from `golang.org/x/crypto`.
    rule: {call: '^(md5|sha1|sha256|sha512)\.Sum\d*$', argument: {regex: '(?i)passw'}}
    must_match: ['var h = sha256.Sum256([]byte(password))']
    must_not_match: ['var h = sha256.Sum256(content)']

  - id: go-weak-cipher
    title: Broken cipher
    cwe: CWE-327
    severity: NON_BLOCKING
    explanation: DES and RC4 no longer keep data secret.
    fix: Use AES with `cipher.NewGCM`.
    rule: {call: '^(des|rc4)\.New(TripleDES)?Cipher$'}
    must_match: ['func f() { des.NewCipher(key) }']
    must_not_match: ['func f() { aes.NewCipher(key) }']

  - id: go-weak-random
    title: Secret made with `math/rand`
    cwe: CWE-338
    severity: NON_BLOCKING
    explanation: Its output can be predicted.
    fix: Use `crypto/rand`.
    rule:
      call: '^rand\.(Int[nN]|Int(31|63)n?|Uint(32|64))$'
      inside: {stopBy: end, matches: function, has: {field: name, regex: '(?i)(gen|new|make|create|rand)\w*(token|secret|passw|otp|nonce|salt|session)'}}
    must_match: ['func newToken() int { return rand.Intn(1000000) }']
    must_not_match: ['func jitter() int { return rand.Intn(100) }']

  - id: go-tls-unverified
    title: The peer's identity is not checked
    cwe: CWE-295
    severity: NON_BLOCKING
    explanation: Anyone on the network path can pose as the server.
    fix: Remove the setting, and add a private authority to `RootCAs`, or the host's key to `knownhosts`.
    rule:
      all:
        - any:
            - {any: [{kind: keyed_element}, {kind: assignment_statement}], regex: '^[\w.]*InsecureSkipVerify\s*[:=]\s*true$'}
            - call: '^ssh\.InsecureIgnoreHostKey$'
        # Behind an option that asks for it, or beside a check of the program's own, it is deliberate.
        - not: {inside: {stopBy: end, kind: if_statement, has: {field: condition, regex: '(?i)insecure|skip|verify|tls|self_?signed'}}}
        - not: {inside: {kind: literal_value, regex: 'Verify(PeerCertificate|Connection)'}}
    must_match: ['var c = &tls.Config{InsecureSkipVerify: true}']
    must_not_match: ['func f() { if options.Insecure { c.InsecureSkipVerify = true } }']

  - id: go-cookie-readable
    title: Session cookie that scripts can read
    cwe: CWE-1004
    severity: NON_BLOCKING
    explanation: Without `HttpOnly`, any injected script can steal the session.
    fix: Set `HttpOnly`, `Secure` and `SameSite`.
    rule:
      kind: composite_literal
      regex: '(?is)^http\.Cookie\{.*Name:[^,]*(sess|token|auth|jwt)|^sessions\.Options\{.*HttpOnly:\s*false'
      not:
        any:
          - regex: '(?i)HttpOnly:\s*[^f\s]|MaxAge:\s*-|Value:\s*""|[cx]srf'
          - inside: {stopBy: end, matches: function, regex: '\.HttpOnly\s*=|\.AddCookie\('}
    must_match: ['var c = http.Cookie{Name: "session", Value: id}']
    must_not_match: ['var c = http.Cookie{Name: "session", Value: id, HttpOnly: true}']

  - id: go-cors-any-origin
    title: Any site may make requests with the visitor's credentials
    cwe: CWE-942
    severity: NON_BLOCKING
    explanation: Echoing the caller's origin lets every site read what a signed-in visitor can.
    fix: List the origins that are allowed.
    rule:
      any:
        - kind: literal_value
          all:
            - has: {regex: '^(Allow(ed)?Origins:\s*(\[\]string\{)?"\*"|AllowAllOrigins:\s*true)'}
            - has: {regex: '^AllowCredentials:\s*true'}
        - all: [{call: '\.(Set|Add|Header)$', argument: {regex: '^"Access-Control-Allow-Origin"$'}}, {argument: {matches: request-data}}]
    must_match: ['var o = cors.Options{AllowedOrigins: []string{"*"}, AllowCredentials: true}']
    must_not_match: ['var o = cors.Options{AllowedOrigins: []string{"*"}}']

  - id: go-jwt-unverified
    title: JWT accepted without a valid signature
    cwe: CWE-347
    severity: NON_BLOCKING
    explanation: Anyone can write such a token, with any claims.
    fix: Call `jwt.Parse` with the key and `jwt.WithValidMethods`.
    rule: {any: [{call: '\.ParseUnverified$'}, {kind: selector_expression, regex: '^jwt\.UnsafeAllowNoneSignatureType$'}]}
    must_match: ['func f() { jwt.NewParser().ParseUnverified(token, claims) }']
    must_not_match: ['func f() { jwt.Parse(token, key) }']

  - id: go-profiler-exposed
    title: Profiling endpoints on the default mux
    cwe: CWE-489
    severity: NOTE
    explanation: The import alone serves the command line and heap details under `/debug/pprof`.
    fix: Register the handlers on a separate mux that listens on loopback only.
    rule: {kind: import_spec, regex: '^_\s+"net/http/pprof"'}
    must_match: ['import _ "net/http/pprof"']
    must_not_match: ['import "runtime/pprof"']
