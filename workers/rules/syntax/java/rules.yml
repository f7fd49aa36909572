utils:
  sql-call:
    any:
      - call: '^(execute(Query|Update|LargeUpdate)|prepare(Statement|Call)|addBatch|create(Native|SQL)?Query|queryFor\w+|rawQuery|execSQL)$'
      - {call: '^(execute|query|update|batchUpdate)$', receiver: '(?i)jdbc|stmt|statement|^st$'}
  secret-literal:
    kind: string_literal
    regex: '^.\S{4,}.$'
    not: {regex: '(?i)(passw(or)?d|secret|key|token)"$|[<{$*%/]|x{4}|example|your|(?-i)^.([A-Z_]+|[a-z]+(\.[a-zA-Z-]+)+).$'}

rules:
  - &sql
    id: java-sql-injection
    title: Request data reaches an SQL statement
    cwe: CWE-89
    severity: BLOCKER
    explanation: Whoever controls a part of the statement's text can read or change any table that the connection can.
    fix: Keep the statement constant, with `?` placeholders, and bind the values.
    rule: {all: [{matches: sql-call}, {argument: {matches: request-data}, position: 1}]}
    must_match:
      - 'class A { void f(HttpServletRequest request) { String id = request.getParameter("id"); stmt.executeQuery("SELECT * FROM t WHERE id = " + id); } }'
      - 'class A { void f(@RequestParam String n) { StringBuilder q = new StringBuilder("SELECT "); q.append("a").append(n); jdbc.query(q.toString(), mapper); } }'
    must_not_match:
      - 'class A { void f(@RequestParam String n) { jdbc.query("SELECT * FROM t WHERE n = ?", mapper, n); } }'
      - 'class A { void f(@PathVariable long id) { stmt.executeQuery("SELECT * FROM t WHERE id = " + id); } }'
  - <<: *sql
    id: java-sql-assembled
    title: SQL statement assembled from variables
    severity: NON_BLOCKING
    rule: {all: [{matches: sql-call}, {argument: {matches: sql-with-value}, position: 1}]}
    must_match: ['class A { void f(String n) { String q = "SELECT * FROM t WHERE n = ''" + n + "''"; c.prepareStatement(q); } }']
    must_not_match: ['class A { void f() { c.prepareStatement("SELECT * FROM " + table + " WHERE n = ?"); } }']

  - &command
    id: java-command-injection
    title: Request data reaches a command
    cwe: CWE-78
    severity: BLOCKER
    explanation: The value can name the program, add arguments, or be interpreted by a shell.
    fix: Give `ProcessBuilder` a fixed program, no shell, and the value as one argument.
    rule:
      any:
        - {<<: &exec {call: '^exec$', receiver: '(?i)runtime|^(r|rt|run)$'}, argument: {matches: request-data}}
        - {call: '^ProcessBuilder$', argument: {matches: request-data}, position: 1}
        - all: [&shell {call: '^(ProcessBuilder|command)$', argument: {regex: '^"(-c|/[cC])"$'}}, {argument: {matches: request-data}}]
    must_match:
      - 'class A { @GetMapping("/") void f(String host) { Runtime.getRuntime().exec("ping " + host); } }'
      - 'class A { void f(@RequestParam String d) { String[] c = new String[]{"sh", "-c", "ls " + d}; new ProcessBuilder(c).start(); } }'
    must_not_match: ['class A { void f(@RequestParam String host) { new ProcessBuilder("ping", host).start(); } }']
  - <<: *command
    id: java-command-assembled
    title: Command assembled from variables
    severity: NON_BLOCKING
    rule: {all: [{any: [*exec, *shell]}, {argument: {matches: assembled-text}}]}
    must_match: ['class A { void f(String d) { Runtime.getRuntime().exec("du " + d); } }']
    must_not_match: ['class A { void f() { Runtime.getRuntime().exec("du ."); } }']

  - id: java-code-injection
    title: Request data is evaluated as code
    cwe: CWE-94
    severity: BLOCKER
    explanation: Script engines, expression languages and JNDI lookups can all load and call any class.
    fix: Keep the expression constant and pass the value as a variable.
    rule:
      any:
        - {call: '^(parseExpression|createValueExpression)$', argument: {matches: request-data}}
        - {call: '^(eval|evaluate|getValue|lookup)$', receiver: '(?i)engine|shell|^(mvel|ognl)$|InitialContext|^ctx$', argument: {matches: request-data}, position: 1}
    must_match: ['class A { void f(@RequestParam String e) { parser.parseExpression(e).getValue(); } }']
    must_not_match: ['class A { void f(@RequestParam String e) { parser.parseExpression("name").getValue(e); } }']

  - id: java-template-injection
    title: Request data is compiled as a template
    cwe: CWE-1336
    severity: BLOCKER
    explanation: Template source can call into the runtime, so its author can run code on the server.
    fix: Keep the template constant and pass the value in its context.
    rule:
      any:
        - {call: '^evaluate$', receiver: '(?i)velocity', argument: {matches: request-data}, position: 4}
        - {call: '^(Template|compileInline|getLiteralTemplate)$', argument: {matches: request-data}}
    must_match: ['class A { void f(@RequestParam String t) { Velocity.evaluate(context, out, "page", t); } }']
    must_not_match: ['class A { void f(@RequestParam String t) { Velocity.evaluate(context, out, "page", PAGE); } }']

  - id: java-xpath-injection
    title: Request data reaches an XPath expression
    cwe: CWE-643
    severity: BLOCKER
    explanation: A quote in the value changes which nodes the expression selects.
    fix: Use a constant expression with an `XPathVariableResolver`.
    rule: {call: '^(compile|evaluate)$', receiver: '(?i)xpath|^xp$', argument: {matches: request-data}, position: 1}
    must_match: ['class A { void f(@RequestParam String n) { xpath.evaluate("//user[@name=" + n + "]", doc); } }']
    must_not_match: ['class A { void f(@RequestParam String n) { xpath.evaluate("//user[@name=$n]", doc); } }']

  - id: java-ldap-injection
    title: Request data reaches an LDAP filter
    cwe: CWE-90
    severity: BLOCKER
    explanation: Parentheses and `*` in the value change which entries match.
    fix: Use `{0}` placeholders and pass the value in `filterArgs`.
    rule: {call: '^search$', receiver: '(?i)ldap|ctx|context', argument: {matches: request-data}, position: 2}
    must_match: ['class A { void f(@RequestParam String n) { ctx.search(BASE, "(uid=" + n + ")", controls); } }']
    must_not_match: ['class A { void f(@RequestParam String n) { ctx.search(BASE, "(uid={0})", new Object[]{n}, controls); } }']

  - id: java-log-injection
    title: Request data is spliced into a log line
    cwe: CWE-117
    severity: NOTE
    explanation: A line break in the value forges a log entry.
    fix: Strip line breaks from the value, or log in a structured format.
    rule: {call: '^(info|warn|error)$', receiver: '(?i)^log(ger)?$', argument: {kind: binary_expression, matches: request-data}}
    must_match: ['class A { void f(@RequestParam String n) { log.info("login by " + n); } }']
    must_not_match: ['class A { void f(String n) { log.info("login by " + n); } }']

  - id: java-xss
    title: Request data is sent back as HTML
    cwe: CWE-79
    severity: BLOCKER
    explanation: Markup in the value runs as script in the visitor's session.
    fix: Render through a template that escapes, or encode the value with `HtmlUtils.htmlEscape`.
    rule:
      any:
        - call: '^(print|println|printf|write|append)$'
          receiver: '\.getWriter\(\)$|^(out|writer|pw)$'
          argument: {matches: request-data}
          inside: {stopBy: end, kind: method_declaration, regex: '\.getWriter\(', not: {regex: 'text/plain|application/json'}}
        - kind: return_statement
          has: {all: [{kind: binary_expression, regex: '"[^"]*<[a-zA-Z/]'}, {matches: request-data}]}
    must_match: ['class A { void f(HttpServletRequest req) { resp.getWriter().println("<p>" + req.getParameter("q")); } }']
    must_not_match: ['class A { void f(HttpServletRequest req) { resp.getWriter().println(Encode.forHtml(req.getParameter("q"))); } }']

  - id: java-ssrf
    title: Request data chooses the host of an outgoing request
    cwe: CWE-918
    severity: BLOCKER
    explanation: The server can be made to call internal services that trust its address.
    fix: Parse the URL and compare its host with a list of allowed hosts before calling it.
    rule:
      any:
        - {call: '^open(Connection|Stream)$', has: {field: object, matches: request-url}}
        - {call: '^(Http(Get|Post|Put)|(get|post)For(Object|Entity)|exchange|uri)$', argument: {matches: request-url}, position: 1}
        - {call: '^connect$', receiver: '^Jsoup$', argument: {matches: request-url}}
    must_match: ['class A { void f(@RequestParam String u) { URL url = new URL(u); url.openStream(); } }']
    must_not_match: ['class A { void f(@RequestParam String id) { rest.getForObject("https://api.example.com/users/" + id, User.class); } }']

  - id: java-path-traversal
    title: Request data chooses a file path
    cwe: CWE-22
    severity: BLOCKER
    explanation: '`../` in the value leaves the intended folder.'
    fix: Normalise the path and check that it starts with the intended folder.
    rule:
      all:
        - any:
            - call: '^(java\.io\.)?(File(InputStream|OutputStream|Reader|Writer|SystemResource)?|RandomAccessFile)$'
            - {call: '^(get|of)$', receiver: '^Paths?$'}
        - argument: {all: [{not: {call: '^File$'}}, {matches: request-data}]}
        - not: {inside: {stopBy: end, kind: method_declaration, regex: '(?s)(normalize|getCanonical\w+|toRealPath)\(.*startsWith\('}}
    must_match:
      - 'class A { void f(@RequestParam String n) { new FileInputStream("/srv/docs/" + n); } }'
      - 'class A { void f(@RequestParam String n) { n = StringEscapeUtils.unescapeHtml4(n); new FileReader(n); } }'
    must_not_match: ['class A { void f(@RequestParam String n) { new File(DOCS, FilenameUtils.getName(n)); } }']

  - id: java-open-redirect
    title: Request data chooses where a redirect goes
    cwe: CWE-601
    severity: BLOCKER
    explanation: A link on your domain can send the visitor to any site, which lends credit to phishing.
    fix: Accept only paths that start with a single `/`, or hosts from a fixed list.
    rule:
      any:
        - {call: '^(sendRedirect|RedirectView)$', argument: {matches: request-url}}
        - all: [{call: '^(set|add)Header$', argument: {regex: '^"Location"$'}}, {argument: {matches: request-url}}]
        - {kind: binary_expression, all: [{has: {field: left, regex: '^"redirect:"$'}}, {has: {field: right, matches: request-url}}]}
    must_match: ['class A { String f(@RequestParam String next) { return "redirect:" + next; } }']
    must_not_match: ['class A { void f(@RequestParam String id) { response.sendRedirect("/posts/" + id); } }']

  - &deserialisation
    id: java-unsafe-deserialisation
    title: Request data is deserialised into arbitrary objects
    cwe: CWE-502
    severity: BLOCKER
    explanation: The data chooses which classes are built, and common libraries hold classes that then run commands.
    fix: Exchange JSON bound to fixed types, or set an `ObjectInputFilter` that allows only the expected classes.
    rule:
      any:
        - {call: '^(ObjectInputStream|XMLDecoder|fromXML)$', argument: {matches: request-data}}
        - {call: '^deserialize$', receiver: '^SerializationUtils$', argument: {matches: request-data}}
    must_match: ['class A { void f(HttpServletRequest request) { new ObjectInputStream(request.getInputStream()).readObject(); } }']
    must_not_match: ['class A { void f(HttpServletRequest request) { mapper.readValue(request.getInputStream(), Order.class); } }']
  - <<: *deserialisation
    id: java-object-deserialisation
    title: Data is deserialised into arbitrary objects
    severity: NON_BLOCKING
    rule:
      call: '^(ObjectInputStream|XMLDecoder|enableDefaultTyping)$'
      not: {inside: {stopBy: end, kind: method_declaration, regex: 'ObjectInputFilter|ObjectOutputStream|resolveClass'}}
    must_match: ['class A { void f() { new ObjectInputStream(in).readObject(); } }']
    must_not_match: ['class A { void f() { var s = new ObjectInputStream(in); s.setObjectInputFilter(ONLY_ORDERS); } }']

  - id: java-xml-entities
    title: XML parser expands external entities
    cwe: CWE-611
    severity: NON_BLOCKING
    explanation: By default a document can include local files and make the server fetch URLs.
    fix: Set the feature `http://apache.org/xml/features/disallow-doctype-decl` on the factory.
    rule:
      any:
        - {call: '^(newInstance|newFactory|createXMLReader)$', receiver: '(DocumentBuilder|SAXParser|XMLInput|XMLReader)Factory$'}
        - call: '^SAX(Reader|Builder)$'
      not:
        inside:
          stopBy: end
          any: [{kind: method_declaration}, {kind: field_declaration}]
          inside: {kind: class_body}
          regex: 'disallow-doctype|external-general-entities|ACCESS_EXTERNAL|SUPPORT_DTD|SUPPORTING_EXTERNAL|SECURE_PROCESSING|setEntityResolver|newDocument\(\)'
    must_match: ['class A { void f() { DocumentBuilderFactory.newInstance().newDocumentBuilder().parse(in); } }']
    must_not_match: ['class A { void f() { var f = XMLInputFactory.newFactory(); f.setProperty(XMLInputFactory.SUPPORT_DTD, false); } }']

  - id: java-hard-coded-credential
    title: Credential written in the source
    cwe: CWE-798
    severity: NON_BLOCKING
    explanation: Everyone who can read the code or the jar has the credential, and every installation shares it.
    fix: Read it from the environment, and replace the value that was exposed.
    rule:
      any:
        - kind: variable_declarator
          all:
            - has: {field: name, regex: '(?i)(passw(or)?d|secret|(secret|api|private|access|signing|encryption)_?key|(auth|access|api)_?token)$'}
            - has: {field: value, matches: secret-literal}
        - {call: '^getConnection$', argument: {kind: string_literal, regex: '...'}, position: 3}
        - {call: '^(setPassword|setSigningKey|signWith|HMAC(256|384|512))$', argument: {matches: secret-literal}}
        - {call: '^SecretKeySpec$', argument: {regex: '^"[^"]+"\.getBytes'}, position: 1}
    must_match: ['class A { static final String DB_PASSWORD = "tulip-42"; }']
    must_not_match: ['class A { static final String DB_PASSWORD = "db.password"; }']

  - id: java-weak-hash
    title: MD5 or SHA-1 in use
    cwe: CWE-328
    severity: NOTE
    explanation: Collisions can be computed for both, which matters wherever the hash vouches for something.
    fix: Use SHA-256.
    rule: &weak-hash
      any:
        - {call: '^getInstance$', receiver: 'MessageDigest$', argument: {regex: '(?i)^"(md[25]|sha-?1?)"$'}}
        - {call: '^(md5|sha1)\w*$', receiver: 'DigestUtils$'}
    must_match: ['class A { Object d = MessageDigest.getInstance("MD5"); }']
    must_not_match: ['class A { Object d = MessageDigest.getInstance("SHA-256"); }']
  - id: java-weak-password-hash
    title: Password kept with a fast hash or none
    cwe: CWE-916
    severity: NON_BLOCKING
    explanation: A stolen table of such values can be tried at billions of guesses a second.
    fix: Use `BCryptPasswordEncoder` or `Argon2PasswordEncoder`.
    rule:
      any:
        - {<<: *weak-hash, inside: {stopBy: end, kind: method_declaration, regex: '(?i)passw'}}
        - {call: '^getInstance$', receiver: '^NoOpPasswordEncoder$'}
    must_match: ['class A { String f(String password) { return DigestUtils.md5Hex(password); } }']
    must_not_match: ['class A { String f(String content) { return DigestUtils.md5Hex(content); } }']

  - id: java-weak-cipher
    title: Broken cipher or mode
    cwe: CWE-327
    severity: NON_BLOCKING
    explanation: DES, RC4 and Blowfish can be broken, and ECB, which plain `AES` selects, shows repeated blocks.
    fix: Use `AES/GCM/NoPadding` with a random IV.
    rule: {call: '^getInstance$', receiver: 'Cipher$', argument: {regex: '(?i)^"(DES|RC[24]|ARCFOUR|Blowfish|AES"|AES/ECB)'}}
    must_match: ['class A { Object c = Cipher.getInstance("AES"); }']
    must_not_match: ['class A { Object c = Cipher.getInstance("AES/GCM/NoPadding"); }']

  - id: java-weak-random
    title: Secret made with a predictable generator
    cwe: CWE-338
    severity: NON_BLOCKING
    explanation: Two outputs of `java.util.Random` give away all the later ones.
    fix: Use `SecureRandom`.
    rule:
      any: [{call: '^(java\.util\.)?Random$'}, {call: '^random$', receiver: '^Math$'}]
      inside:
        stopBy: end
        any: [{kind: method_declaration}, {kind: variable_declarator}]
        has: {field: name, regex: '(?i)token|secret|passw|otp$|nonce|salt|sessionid'}
    must_match: ['class A { long newToken() { return new Random().nextLong(); } }']
    must_not_match: ['class A { long newToken() { return new SecureRandom().nextLong(); } }']

  - id: java-tls-unverified
    title: TLS certificates are not checked
    cwe: CWE-295
    severity: NON_BLOCKING
    explanation: Anyone on the network path can pose as the server.
    fix: Use the default checks, and add a private authority to a trust store.
    rule:
      any:
        - {kind: method_declaration, has: {field: name, regex: '^checkServerTrusted$'}, all: [{has: {field: body, not: {regex: ';'}}}]}
        - {kind: method_declaration, regex: '(?s)^[^{]*\bverify\([^{]*SSLSession[^{]*\{\s*return true;\s*\}$'}
        - {call: 'HostnameVerifier$', argument: {regex: '->\s*true$|Noop|ALLOW_ALL'}}
    must_match: ['class A { public void checkServerTrusted(X509Certificate[] c, String t) {} }']
    must_not_match: ['class A { public void checkServerTrusted(X509Certificate[] c, String t) { inner.checkServerTrusted(c, t); } }']

  - id: java-csrf-off
    title: CSRF protection is switched off
    cwe: CWE-352
    severity: NON_BLOCKING
    explanation: Another site can submit forms in the name of a signed-in visitor.
    fix: Leave it on for every route that trusts a cookie.
    rule:
      any: [{call: '^disable$', receiver: '\.csrf\(\)$'}, {call: '^csrf$', argument: {regex: '\bdisable\b'}}]
      not: {inside: {stopBy: end, kind: method_declaration, regex: 'STATELESS'}}
    must_match: ['class A { void f() { http.csrf(AbstractHttpConfigurer::disable); } }']
    must_not_match: ['class A { void f() { http.csrf().disable().sessionManagement().sessionCreationPolicy(STATELESS); } }']

  - id: java-cors-any-origin
    title: Any site may make requests with the visitor's credentials
    cwe: CWE-942
    severity: NON_BLOCKING
    explanation: Echoing the caller's origin lets every site read what a signed-in visitor can.
    fix: List the origins that are allowed.
    rule:
      any:
        - all: [{call: '^(set|add)Header$', argument: {regex: '^"Access-Control-Allow-Origin"$'}}, {argument: {matches: request-data}}]
        - call: '(?i)allowedOrigin'
          argument: {regex: '"\*"'}
          inside: {stopBy: end, kind: method_declaration, regex: '[aA]llowCredentials\(true'}
    must_match: ['class A { void f() { r.addMapping("/**").allowedOriginPatterns("*").allowCredentials(true); } }']
    must_not_match: ['class A { void f() { r.addMapping("/**").allowedOrigins("*"); } }']

  - id: java-cookie-unprotected
    title: Cookie protection is switched off
    cwe: CWE-614
    severity: NON_BLOCKING
    explanation: The cookie is then sent without TLS, or can be read by injected script.
    fix: Pass `true`.
    rule: {call: '^set(Secure|HttpOnly)$', receiver: '(?i)cookie', argument: {kind: 'false'}}
    must_match: ['class A { void f() { cookie.setSecure(false); } }']
    must_not_match: ['class A { void f() { cookie.setSecure(true); } }']

  - id: java-jwt-unverified
    title: JWT accepted without a valid signature
    cwe: CWE-347
    severity: NON_BLOCKING
    explanation: These calls accept a token that has no signature, which anyone can write.
    fix: Call `parseSignedClaims` with the key.
    rule:
      any:
        - call: '^(parseClaimsJwt|parseUnsecuredClaims)$'
        - {call: '^none$', receiver: '^Algorithm$'}
    must_match: ['class A { void f() { Jwts.parser().parseClaimsJwt(token); } }']
    must_not_match: ['class A { void f() { Jwts.parser().setSigningKey(key).parseClaimsJws(token); } }']

  - id: java-stack-trace-sent
    title: Stack trace sent to the client
    cwe: CWE-209
    severity: NON_BLOCKING
    explanation: It shows classes, libraries and often queries to whoever caused the error.
    fix: Log the exception, and answer with a fixed message.
    rule: {call: '^printStackTrace$', argument: {regex: '\.getWriter\(\)$'}}
    must_match: ['class A { void f() { e.printStackTrace(response.getWriter()); } }']
    must_not_match: ['class A { void f() { e.printStackTrace(); } }']
