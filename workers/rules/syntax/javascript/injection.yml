utils:
  sql-call:
    any:
      - call: '\.(query|execute|raw|whereRaw|orderByRaw|havingRaw|joinRaw|literal|unsafe|\$queryRawUnsafe|\$executeRawUnsafe)$'
      - call: '(?i)(db|database|sqlite|conn|connection)\.(run|all|get|each|exec|prepare|any|one|none|many)$'
  shell-call:
    any:
      - call: '^((child_?[pP]rocess|cp|shell|shelljs|require\(.(node:)?child_process.\))\.)?exec(Sync|Async|Promise)?$'
      - call: '(^|\.)(spawn|execFile)(Sync)?$'
        argument: {kind: object, regex: '\bshell\s*:\s*true'}
  code-call:
    call: '^((window|global|globalThis)\.)?(eval|Function)$|^vm\.(runIn\w+|Script|compileFunction)$|^math(js)?\.eval$'
  markup-call:
    call: '^document\.write(ln)?$|\.(insertAdjacentHTML|createContextualFragment|setHTMLUnsafe|bypassSecurityTrust(Html|Script))$'
  jquery-markup-call:
    call: '(?s)^(\$|jQuery).*\.(html|append|prepend|before|after|replaceWith)$'
  markup-assignment:
    any: [{kind: assignment_expression}, {kind: augmented_assignment_expression}]
    has: {field: left, regex: '\.(inner|outer)HTML$|\.srcdoc$'}
  inner-html-prop:
    kind: pair
    has: {field: key, regex: '^__html$'}
  foreign-text:
    any:
      - matches: assembled-text
      # A member of a parsed response or message.
      - any: [{kind: member_expression}, {kind: subscript_expression}]
        regex: '(?i)^\w*(data|json|response|result|message)\b|\.(responseText|value)$'

rules:
  - &sql
    id: js-sql-injection
    title: Request data reaches an SQL statement
    cwe: CWE-89
    severity: BLOCKER
    explanation: Whoever controls a part of the statement's text can read or change any table that the connection can.
    fix: Keep the statement constant and pass values separately, as in `db.query("... WHERE id = ?", [id])`.
    rule: {all: [{matches: sql-call}, {argument: {matches: request-data}, position: 1}]}
    must_match:
      - db.query("SELECT * FROM t WHERE id = " + req.query.id)
      - 'app.get("/", (req, res) => { const { id } = req.params; const q = `SELECT * FROM t WHERE id = ${id}`; pool.query(q) })'
      - 'function f(req) { let q = "SELECT 1"; if (a) { q += " AND n = " + req.body.n } load(() => db.all(q)) }'
      - 'class C { find(@Query("n") n: string) { return this.db.query(`SELECT * FROM t WHERE n = ${n}`) } }'
      - 'app.get("/", ({ query }, res) => db.query("SELECT " + query.c))'
      - 'function f(req) { let n = req.query.n; n = unescape(n); db.query("SELECT " + n) }'
      - 'function f(req) { const { body } = req; db.query("SELECT " + body.c) }'
    must_not_match:
      - db.query("SELECT * FROM t WHERE id = ?", [req.query.id])
      - 'function f(req) { const id = parseInt(req.query.id); db.query("SELECT * FROM t WHERE id = " + id) }'
      - 'function f(req) { const c = req.query.c; if (!COLUMNS.includes(c)) return; db.query("SELECT " + c) }'
      - 'function a(req) { const id = req.query.id } function b(id) { db.query("SELECT " + id) }'
      - 'function f(req) { let n = req.query.n; n = db.escape(n); db.query("SELECT " + n) }'
  - <<: *sql
    id: js-sql-assembled
    title: SQL statement assembled from variables
    severity: NON_BLOCKING
    rule:
      all:
        - matches: sql-call
        - {argument: {matches: assembled-text}, position: 1}
        - argument:
            any:
              - {regex: '(?is)\b(select\b.+\bfrom|insert\s+into|update\b.+\bset|delete\s+from)\b.*[=(,%]\s*\\?["'']?(["'']\s*\+|\$\{)'}
              - {kind: identifier, regex: '(?i)sql|query|^q$|stmt'}
          position: 1
    must_match:
      - 'function f(name) { db.query("SELECT * FROM t WHERE name = ''" + name + "''") }'
      - 'function f(id) { const sql = `DELETE FROM t WHERE id = ${id}`; db.run(sql) }'
      - 'function f(a, name) { const id = parseInt(a); db.query(`SELECT * FROM t WHERE id = ${id} AND name = ${name}`) }'
    must_not_match:
      - 'db.query("SELECT * FROM " + TABLE + " WHERE id = ?", [id])'
      - 'db.query(sql`SELECT * FROM t WHERE id = ${id}`)'
      - 'page.query("#row-" + id)'
      - 'function f(a, b) { const id = parseInt(a); const n = Number(b); db.query(`SELECT * FROM t WHERE id = ${id} LIMIT ${n}`) }'

  - id: js-nosql-injection
    title: Request data reaches a document query
    cwe: CWE-943
    severity: NON_BLOCKING
    explanation: 'A parsed body can hold an object such as `{"$ne": null}` where a string is expected, which the database takes as an operator.'
    fix: Convert each value with `String(...)`, or compare with `$eq`.
    rule:
      call: '\.(find|findOne|findOneAnd\w+|updateOne|updateMany|deleteOne|deleteMany|countDocuments)$'
      position: 1
      argument:
        any:
          - &raw-body {kind: member_expression, regex: '^req\.(body|query)(\.\w+)?$'}
          - {kind: object, has: {kind: pair, has: {field: value, <<: *raw-body}, not: {regex: '^where\b'}}}
    must_match:
      - 'User.findOne({ name: req.body.name, password: req.body.password })'
      - users.find(req.query)
    must_not_match:
      - 'User.findOne({ name: String(req.body.name) })'
      - 'User.findOne({ where: { name: req.body.name } })'
      - items.find((item) => item.id === req.query.id)
  - id: js-nosql-script
    title: JavaScript for the database assembled from variables
    cwe: CWE-943
    severity: NON_BLOCKING
    explanation: The database runs `$where` as code, so a spliced value can match every document or never return.
    fix: Use ordinary query operators instead of `$where`.
    rule:
      kind: pair
      all:
        - has: {field: key, regex: '^.?\$where.?$'}
        - has: {field: value, any: [{matches: request-data}, {matches: assembled-text}]}
    must_match: ['c.find({ $where: `this.n > ${n}` })']
    must_not_match: ['c.find({ $where: "this.a > this.b" })']

  - &command
    id: js-command-injection
    title: Request data reaches a shell command
    cwe: CWE-78
    severity: BLOCKER
    explanation: The shell interprets `;`, `|` and `$(...)` in the text, so a spliced value can run any program.
    fix: Call `execFile` or `spawn` with a fixed program and an array of arguments, without `shell`.
    rule:
      any:
        - all: [{matches: shell-call}, {argument: {matches: request-data}}]
        - {call: '(^|\.)(spawn|execFile)(Sync)?$', argument: {matches: request-data}, position: 1}
    must_match:
      - exec("ping " + req.body.host, done)
      - 'spawn("ls", [req.query.dir], { shell: true })'
    must_not_match:
      - execFile("ping", [req.body.host])
      - /a+/.exec(req.query.text)
  - <<: *command
    id: js-command-assembled
    title: Shell command assembled from variables
    severity: NON_BLOCKING
    rule: {all: [{matches: shell-call}, {argument: {matches: assembled-text}, position: 1}]}
    must_match: ['cp.execSync(`tar xf ${archive}`)']
    must_not_match: ['execSync("git status")', 'pattern.exec(a + b)']

  - &code
    id: js-code-injection
    title: Request data is evaluated as code
    cwe: CWE-94
    severity: BLOCKER
    explanation: The text runs with every right of the program. Node's `vm` module is not a security boundary.
    fix: Parse data with `JSON.parse` or `Number`, and choose behaviour from a table of functions.
    rule:
      any:
        - all: [{matches: code-call}, {argument: {matches: request-data}}]
        - {call: '^(require|import|setTimeout|setInterval)$', argument: {matches: request-data}, position: 1}
    must_match: ['const n = eval(req.body.amount)', 'new Function("a", location.hash.slice(1))']
    must_not_match: ['JSON.parse(req.body.amount)', 'setTimeout(run, req.query.delay)']
  - <<: *code
    id: js-dynamic-code
    title: Text is evaluated as code
    severity: NON_BLOCKING
    rule:
      all:
        - matches: code-call
        - any:
            - {argument: &variable {pattern: $_, not: {matches: constant}}, position: 1}
            - {call: 'Function$', argument: *variable}
    must_match: ['eval(text)']
    must_not_match: ['new Function("return this")()', 'model.eval(x)', 'vm.runInContext("run()", context)']

  - id: js-template-injection
    title: Request data is compiled as a template
    cwe: CWE-1336
    severity: BLOCKER
    explanation: Template source can call into the runtime, so its author can run code on the server.
    fix: Keep the template constant and pass the value as one of its variables.
    rule:
      call: '(?i)^(ejs|pug|jade|handlebars|nunjucks|mustache|dot|_|lodash)\.(render|renderString|compile|template)$'
      argument: {matches: request-data}
      position: 1
    must_match: ['ejs.render("<p>" + req.query.name + "</p>")']
    must_not_match: ['ejs.render("<p><%= name %></p>", { name: req.query.name })']

  - id: js-xpath-injection
    title: Request data reaches an XPath expression
    cwe: CWE-643
    severity: BLOCKER
    explanation: A quote in the value changes which nodes the expression selects.
    fix: Parse a constant expression and pass the value as an XPath variable.
    rule: {call: '^xpath\.(select1?|parse|evaluate)$', argument: {matches: request-data}, position: 1}
    must_match: ['xpath.select(`//user[@name="${req.query.name}"]`, doc)']
    must_not_match: ['xpath.select("//user", req.body)']

  - id: js-log-injection
    title: Request data is spliced into a log line
    cwe: CWE-117
    severity: NOTE
    explanation: A line break in the value forges a log entry.
    fix: Log the value as a structured field, or through `JSON.stringify`.
    rule:
      call: '^(console|log|logger)\.(log|info|warn|error)$'
      argument: {all: [{any: [{kind: binary_expression}, {kind: template_string}]}, {matches: request-data}]}
    must_match: ['logger.info("login by " + req.body.name)']
    must_not_match: ['logger.info("login", { name: req.body.name })']

  - id: js-reflected-xss
    title: Request data is sent back as HTML
    cwe: CWE-79
    severity: BLOCKER
    explanation: A string response is served as HTML, so markup in the value runs as script in the visitor's session.
    fix: Render through a template that escapes, or answer with `res.json`.
    rule:
      all:
        - not:
            inside:
              stopBy: {matches: function}
              kind: statement_block
              has: {kind: expression_statement, regex: '(?s)^res.*(text/plain|application/json|type\(.(json|te?xt))'}
        - any:
            - call: '(?s)^(res|resp|response)(\.(status|set|header)\(.*\))?\.(send|write|end)$'
              argument: {all: [{not: {regex: '^req\.(body|query|params|headers|cookies)$'}}, {matches: request-data}]}
              position: 1
            - kind: assignment_expression
              all: [{has: {field: left, regex: '^ctx\.body$'}}, {has: {field: right, regex: '<', matches: request-data}}]
    must_match:
      - 'app.get("/", (req, res) => { const name = req.query.name || "you"; res.status(200).send(`<h1>${name}</h1>`) })'
    must_not_match:
      - 'res.send({ name: req.query.name })'
      - 'res.send("<h1>" + escapeHtml(req.query.name) + "</h1>")'
      - 'async function f(req, res) { const user = await find(req.params.id); res.send(user) }'
      - 'function f(req, res) { res.type("text/plain"); res.send(req.query.name) }'

  - &dom
    id: js-dom-xss
    title: Data from the URL is written into the page as HTML
    cwe: CWE-79
    severity: BLOCKER
    explanation: The browser parses the text as markup, so an event handler in it runs as script.
    fix: Assign to `textContent`, or pass the markup through a sanitiser such as DOMPurify.
    rule:
      any:
        - all: [{matches: markup-assignment}, {has: {field: right, matches: request-data}}]
        - all: [{any: [{matches: markup-call}, {matches: jquery-markup-call}]}, {argument: {matches: request-data}}]
        - all: [{matches: inner-html-prop}, {has: {field: value, matches: request-data}}]
    must_match:
      - 'const q = new URLSearchParams(location.search); box.innerHTML = "Results for " + q.get("q")'
      - $("#tab").html(decodeURIComponent(window.location.hash))
      - 'const p = { dangerouslySetInnerHTML: { __html: searchParams.get("bio") } }'
    must_not_match:
      - box.textContent = location.hash
      - box.innerHTML = DOMPurify.sanitize(location.hash)
  - <<: *dom
    id: js-unescaped-markup
    title: Unescaped value is written into the page as HTML
    severity: NON_BLOCKING
    in_packages: NOTE
    rule:
      any:
        - all: [{matches: markup-assignment}, {has: {field: right, matches: foreign-text}}]
        - all: [{matches: markup-call}, {argument: {matches: foreign-text}}]
        - {call: '(?s)^(\$|jQuery).*\.html$', argument: {matches: foreign-text}}
        - {call: '\.bypassSecurityTrustHtml$', argument: {pattern: $_, not: {matches: harmless}}}
        - all:
            - matches: inner-html-prop
            - has: {field: value, not: {any: [{matches: harmless}, {regex: '(?i)sanit|clean|safe|JSON\.stringify|css|style'}]}}
    must_match:
      - 'list.innerHTML += `<li>${comment.text}</li>`'
      - out.innerHTML = response.title
      - 'const p = { dangerouslySetInnerHTML: { __html: props.bio } }'
    must_not_match:
      - list.innerHTML = ""
      - 'list.innerHTML = "<li>" + escapeHtml(text) + "</li>"'
      - 'list.innerHTML = open ? "<b>-</b>" : "<b>+</b>"'

  - id: js-ssrf
    title: Request data chooses the host of an outgoing request
    cwe: CWE-918
    severity: BLOCKER
    explanation: The server can be made to call internal services that trust its address.
    fix: Parse the URL and compare its host with a list of allowed hosts before calling it.
    rule:
      all:
        - call: '^(fetch|got|axios|request|needle|(axios|got|request|needle|superagent|https?)\.(get|post|put|patch|delete|head|request)|page\.goto)$'
        - not: {argument: {regex: 'location\b|document\.'}}
        - position: 1
          argument:
            any:
              - matches: request-url
              - kind: object
                has: {kind: pair, regex: '^(url|uri|host|hostname)\b', has: {field: value, matches: request-url}}
        - inside: {stopBy: end, matches: function, regex: '\b(req|request|ctx)\b|@(Query|Body)'}
    must_match:
      - 'app.get("/", async (req, res) => { const url = req.query.url; await axios.get(url) })'
      - 'app.get("/", (req, res) => request({ url: "http://" + req.query.host }))'
    must_not_match:
      - 'app.get("/", (req, res) => { const url = `https://api.example.com/users/${req.params.id}`; fetch(url) })'
      - 'app.get("/", (req, res) => axios.post(ENDPOINT, req.body))'
      - 'function reload() { fetch(location.href) }'

  - id: js-path-traversal
    title: Request data chooses a file path
    cwe: CWE-22
    severity: BLOCKER
    explanation: '`../` in the value leaves the intended folder; `path.join` does not prevent that.'
    fix: Resolve the path and check that it starts with the intended folder, or pass `root` to `sendFile`.
    rule:
      all:
        - call: '^((fs|fsp|fse|fs\.promises)\.)?(readFile|writeFile|appendFile|create(Read|Write)Stream|unlink|readdir)(Sync)?$|^fs\.(rm|rmdir|open|rename|copyFile)(Sync)?$|^res\.(sendFile|download)$'
        - not: {argument: {kind: object, regex: '\broot\b'}}
        # Upload middleware makes up the `path` and `filename` of a received file itself.
        - position: 1
          argument:
            all:
              - not: {regex: '\bfiles?\b[\w.\[\]]*\.(path|filename|filepath|tempFilePath)\b'}
              - matches: request-data
    must_match:
      - 'function f(req, res) { const file = path.join(__dirname, "docs", req.params.name); res.sendFile(file) }'
      - fs.readFileSync("./data/" + req.query.f)
    must_not_match:
      - 'res.sendFile(req.params.name, { root: DOCS })'
      - fs.readFileSync(path.join(DOCS, path.basename(req.query.f)))
      - fs.unlinkSync(req.file.path)

  - id: js-open-redirect
    title: Request data chooses where a redirect goes
    cwe: CWE-601
    severity: BLOCKER
    explanation: A link on your domain can send the visitor to any site, which lends credit to phishing.
    fix: Accept only paths that start with a single `/`, or hosts from a fixed list.
    rule:
      any:
        - call: '^(res|response|reply|ctx)\.(redirect|location)$|^(window\.)?location\.(assign|replace)$'
          argument: &elsewhere
            all:
              - not: {regex: 'location\.(href|pathname)|req\.(url|originalUrl|path|headers\.host)\b'}
              - matches: request-url
        - kind: assignment_expression
          all:
            - has: {field: left, regex: '^(window\.|document\.)?location\.href$|^(window|document)\.location$'}
            - has: {field: right, <<: *elsewhere}
    must_match:
      - res.redirect(req.query.next)
      - window.location = new URLSearchParams(location.search).get("next")
    must_not_match:
      - res.redirect("/users/" + req.params.id)
      - location.href = location.pathname + "?page=2"

  - id: js-unsafe-deserialisation
    title: Deserialiser that can run code
    cwe: CWE-502
    severity: BLOCKER
    explanation: These formats carry functions, which run as the data is read.
    fix: Exchange plain JSON.
    rule:
      call: '(^|\.)unserialize$|^funcster\.deepDeserialize$|^cryo\.parse$'
      argument: {matches: request-data}
    must_match: ['serialize.unserialize(Buffer.from(req.cookies.cart, "base64").toString())']
    must_not_match: ['JSON.parse(req.cookies.cart)']

  - id: js-regex-injection
    title: Request data is compiled as a regular expression
    cwe: CWE-1333
    severity: NON_BLOCKING
    explanation: A pattern such as `(a+)+$` blocks the event loop for minutes.
    fix: Escape the value first, or search with `includes`.
    rule: {call: '^RegExp$', argument: {matches: request-data}, position: 1}
    must_match: ['new RegExp(req.query.q, "i")']
    must_not_match: ['new RegExp(escapeRegExp(req.query.q))']

  - id: js-mass-assignment
    title: A whole request body is stored in a model
    cwe: CWE-915
    severity: NON_BLOCKING
    explanation: The client can set fields that the form never offered, such as a role or an owner.
    fix: Copy only the fields that the client may set.
    rule:
      any:
        - call: '^(\w+\.)*[A-Z]\w+\.(create|update|updateOne|findByIdAndUpdate|findOneAndUpdate)$'
          argument: &body {regex: '^(req\.body|\{\s*\.\.\.req\.body\s*\})$'}
        - {call: '^(Object\.assign|_\.(merge|extend|assign))$', argument: *body, position: 2, not: {argument: {kind: object}, position: 1}}
    must_match: ['User.create(req.body)', 'Object.assign(user, req.body)']
    must_not_match: ['User.create({ name: req.body.name })', 'Object.assign({}, req.body)']
