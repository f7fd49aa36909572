files: '\.(html?|xhtml|jinja2?|j2|njk|twig|tpl|tmpl|mako|hbs|handlebars|mustache|ejs|erb|jsp|pug|jade|vue|svelte)$'
example_file: page.html
comments: '(?s)\{#(?:(?!\{#).)*?#\}|<!--(?:(?!<!--).)*?-->|\{%\s{0,3}(comment|raw|verbatim)\b(?:(?!\{%\s{0,3}(?:comment|raw|verbatim)).)*?\{%\s{0,3}end\1'

rules:
  - <<: &unescaped
      title: Template writes a value without escaping it
      cwe: CWE-79
      severity: NON_BLOCKING
      in_packages: NOTE
      # Most such values are markup that the program made. One ranks higher if it is named like text that users write.
      minor: >-
        (?isx)\A(?!.*(?<![a-z_])(?:
        (?:(?:user|from|first|last|full|nick|display|file|author|customer|search|error|flash|post|comment|raw)_?)?
        (?:user|name|author|email|subject|message|msg|text|comment|bio|about|description|note|review|feedback
        |q|query|search|term|keyword|input|param|error|reply|response)s?
        |(?<=\w\.)(?:title|body|content|value|label|url|website)
        )[\]'"]{0,2}\s{0,9}(?:\|(?!\|)|["}]|-?%[>}]|\.html_safe|\Z))
      explanation: If a user can influence the value, markup in it runs as script in the visitor's session.
      fix: Let the template escape it, or sanitise the HTML just before it is marked as safe.
    id: template-safe-filter
    # In Twig, the flow engine tells whether a value from outside arrives.
    except_paths: '\.twig$'
    # Django's engine escapes every template, so those of plain messages use the filter too. Mail runs no script.
    words: ['</', '<br', '<img', '<input', '<meta', '<link']
    minor_paths: 'mails?/'
    pattern: &safe '\{\{[^{}]{1,300}\|\s*(?:safe|safeseq|raw)\b[^{}]{0,200}\}\}'
    unless: &made-safe '(?i)\|\s*(?:tojson|json\w*|e|escape\w*|force_?escape|urlencode|striptags|bleach\w*|sanit\w*|clean\w*|int|length)\b|help_?text|[cx]srf|\bform\b|\bfield\b|widget|_json\b|\b(?:url_for|\w+_url|render_\w+|_|gettext)\(|^\{\{-?\s*(?:"[^"]*"|''[^'']*'')\s*\|\s*safe'
    must_match: ['<p>{{ comment.text|safe }}</p>', '<p>{{ name | trim | safe }}</p>']
    must_not_match: ['{{ name|safe }} is down', '<p>{{ name }}</p>', '{{ data|tojson|safe }}<br>', '{{ field.help_text|safe }}<br>', '{# {{ name|safe }} #}<br>', '{{ xsrf_form_html()|safe }}<br>']
  - <<: *unescaped
    id: template-safe-filter-in-text
    severity: NOTE
    pattern: *safe
    unless: *made-safe
    must_match: ['{{ name|safe }} is down']
    must_not_match: ['{{ name }} is down']
  - <<: *unescaped
    id: template-request-unescaped
    title: Template writes request data without escaping it
    severity: BLOCKER
    minor: '$^'
    explanation: Markup in a link's parameters runs as script in the session of whoever follows the link.
    pattern: '\{\{[^{}]{0,100}\brequest\.(?:args|values|form|cookies|headers|GET|POST|COOKIES|META|url|path|query\w*)\b[^{}]{0,200}\|\s*(?:safe|raw)\b[^{}]{0,200}\}\}|<%[=-]\s*request\.getParameter\([^%]{0,200}%>|<%-\s*req\.(?:query|body|params)\b[^%]{0,200}%>'
    unless: '\|\s*(?:tojson|e|escape|urlencode|int)\b'
    must_match: ['{{ request.args.get("q")|safe }}', '<%= request.getParameter("q") %>']
    must_not_match: ['{{ request.args.get("q") }}']
  - <<: *unescaped
    id: template-autoescape-off
    title: Template switches escaping off
    fix: Remove the block, and sanitise the single values that must hold HTML.
    files: '\.(html?|jinja2?|j2|njk|twig)$'
    except_paths: 'mail|subject|te?xt'
    minor: '(?i)\{\{[^{}]{0,200}(?:html|form|widget|render|escape|json)[^{}]{0,200}\}\}\Z'
    pattern: '(?s)\{%-?\s*autoescape\s+(?i:off|false)\s*-?%\}(?:(?!endautoescape).){0,3000}?(?P<at>\{\{[^{}]{1,200}\}\})'
    must_match: ["{% autoescape off %}\n<p>{{ bio }}</p>{% endautoescape %}"]
    must_not_match: ['{% autoescape off %}<hr>{% endautoescape %}{{ bio }}']
  - <<: *unescaped
    id: template-raw-tag
    fix: Use `{{ ... }}` in Tornado and drop the `n` filter in Mako, or sanitise the HTML first.
    files: '\.(html?|mako)$'
    pattern: '\{%\s{0,3}raw\s{1,3}[a-zA-Z][^%{}]{0,200}%\}|\$\{[^{}|]{1,200}\|\s{0,3}n\s{0,3}\}'
    # This is how the result of a helper that builds markup is written.
    unless: '(?i)(?:raw|\$\{)\s*(?!str\()\w+\(|json|escape|sanit|linkify|\bform\b|render'
    must_match: ['<p>{% raw query %}</p>', '<p>${ query | n }</p>']
    must_not_match: ['{% raw task_link(task) %}', '{% raw %}{{ name }}{% endraw %}', '${query}']
  - <<: *unescaped
    id: template-triple-braces
    fix: Use two braces, or sanitise the HTML first.
    files: '\.(hbs|handlebars|mustache|html)$'
    pattern: '\{\{\{\s*[a-zA-Z@][\w.@/ ]{0,100}\}\}\}'
    unless: '(?i)\{\s*(?:body|content|yield|outlet)\s*\}|json|sanit|section|block'
    must_match: ['<p>{{{ bio }}}</p>']
    must_not_match: ['<main>{{{ body }}}</main>', '{{ bio }}']
  - <<: *unescaped
    id: template-ejs-raw
    fix: Use `<%=`, or sanitise the HTML first.
    files: '\.ejs$'
    example_file: page.ejs
    pattern: '<%-[^%]{1,300}%>'
    unless: '(?i)^<%-\s*(?:include|partial|body|content|script|style|define|block|__)|sanit|escape|csrf'
    must_match: ['<p><%- user.bio %></p>']
    must_not_match: ['<%- include("header") %>', '<%= user.bio %>']
  - <<: *unescaped
    id: template-pug-raw
    fix: Use `=` or `#{...}`, or sanitise the HTML first.
    files: '\.(pug|jade)$'
    example_file: page.pug
    pattern: '(?m)!\{[^{}\n]{1,200}\}|^[ \t]*[\w.#-]{0,100}(?:\([^()\n]{0,200}\))?!=[^=\n].*'
    unless: '(?i)sanit|escape|!=\s*(?:body|["''][^"'']*["'']\s*$)'
    must_match: ['p!= user.bio', 'p Hello !{name}']
    must_not_match: ['p= user.bio', 'if role != "admin"']
  - <<: *unescaped
    id: template-raw-binding
    except_paths: '\.(?:te?xt|md|csv)\.erb$'
    fix: Bind the value as text, or sanitise the HTML first.
    pattern: '\b(?:v-html|x-html|th:utext)\s*=\s*"[^"]{1,200}"|\{@html\s[^{}]{1,200}\}|\bescapeXml\s*=\s*"false"|<%=\s*raw\b[^%]{1,200}%>|\.html_safe\s*-?%>'
    unless: '(?i)^<%=\s*raw[ (]"[^"#]*"|sanit|purif|escape\(|(?-i:[a-z]H(?:TML|tml))|icon|svg|\$t\(|"#\{'
    must_match: ['<p v-html="bio"></p>', '<p th:utext="${bio}"></p>']
    must_not_match: ['<p v-html="sanitize(bio)"></p>', '<%= raw "<hr>" if last %>']

  - &in-script
    id: template-value-in-script
    title: Template value is placed in JavaScript
    cwe: CWE-79
    severity: NOTE
    explanation: HTML escaping does nothing for a value that stands bare in a script, where `alert(1)` needs no special characters.
    fix: Write it with `|tojson` in Jinja, or `json_script` in Django.
    pattern: '\b(?:var|let|const) \w{1,60} ?= ?\{\{[^{}|]{1,100}\}\}|\son[a-z]{3,12}="[^"{]{0,200}\{\{[^{}|]{1,100}\}\}'
    must_match: ['<script>const page = {{ page }};</script>', '<a onclick="open(''{{ name }}'')">']
    must_not_match: ['<script>const page = {{ page|tojson }};</script>']
  - <<: *in-script
    id: template-value-as-script
    title: Template value is run as JavaScript
    severity: NON_BLOCKING
    files: '\.(html?|jinja2?|j2|njk|twig)$'
    pattern: '(?s)<script>(?:(?:(?!</script).){0,3000}?[;\n])??[ \t]*(?P<at>\{\{[\w. ]{1,60}\}\})[ \t;]*(?:\n|</script)'
    must_match: ["<script>\n  start();\n  {{ snippet }}\n</script>"]
    must_not_match: ["<script>start();</script>\n{{ snippet }}\n"]

  - id: template-unquoted-attribute
    title: Template value in an attribute without quotes
    cwe: CWE-79
    severity: NOTE
    explanation: A space in the value starts a new attribute, such as an event handler, and escaping leaves spaces alone.
    fix: Put the value in double quotes.
    pattern: '<[a-z]{1,12}(?:\s+[\w-]{1,40}(?:="[^"<>]{0,200}")?){0,12}?\s+(?P<at>[\w-]{1,40}=\{\{[^{}]{1,100}\}\})'
    files: '\.(html?|jinja2?|j2|njk|twig)$'
    unless: '(?i)url_for|csrf|\b(?:id|pk|loop\.\w+|forloop\.\w+)\s*\}|\|\s*(?:int|length|urlencode|tojson)'
    must_match: ['<input type="text" value={{ name }}>']
    must_not_match: ['<input value="{{ name }}">', '<a href="/find?q={{ name }}">']

  - &forgeable
    id: form-without-csrf-token
    title: Form posts without a CSRF token
    cwe: CWE-352
    severity: NOTE
    explanation: Unless the server checks the request's origin some other way, another site can submit this form for a signed-in visitor.
    fix: Turn on the framework's CSRF protection and put its token in the form.
    pattern: '(?is)<form\b[^<>]{0,400}\bmethod\s*=\s*["'']?post\b.{0,8000}?</form'
    unless: '(?i)[cx]srf|hidden_tag|authenticity|antiforgery|th:action|\{\{-?\s*(?:\w+\.)?\w*form\w*\s*[(}]|\{%\s*include|action\s*=\s*["'']?https?:'
    must_match: ['<form method="post"><input name="text"></form>']
    must_not_match: ['<form method="post">{% csrf_token %}</form>', '<form><input name="q"></form>']
  - <<: *forgeable
    id: account-form-without-csrf-token
    title: Form that changes a password or moves money has no CSRF token
    severity: NON_BLOCKING
    pattern: '(?is)<form\b(?=[^<>]{0,400}\bmethod\s*=\s*["'']?post\b)(?=(?:(?!</form).){0,6000}?\bname\s*=\s*["'']?(?:new[_-]?pass|pass\w{0,4}[_-]?new|amount\b)).{0,8000}?</form'
    unless: '(?i)[cx]srf|hidden_tag|authenticity|antiforgery|th:action|\{\{-?\s*(?:\w+\.)?\w*form\w*\s*[(}]|\{%\s*include|action\s*=\s*["'']?https?:|name\s*=\s*["'']?(?:old|current|token)'
    must_match: ['<form method="post"><input type="password" name="new_password"></form>']
    must_not_match: ['<form method="post"><input name="current_password"><input name="new_password"></form>']

  - id: form-password-in-url
    title: Form sends a password in the URL
    cwe: CWE-598
    severity: NON_BLOCKING
    explanation: With GET, the password lands in the browser's history and in every access log on the way.
    fix: Use `method="post"`.
    pattern: '(?is)<form\b(?=[^<>]{0,400}\b(?:action\s*=\s*["'']?[/\w{]|method\s*=\s*["'']?get\b))(?![^<>]{0,400}(?:method\s*=\s*(?!["'']?get\b)|submit))(?:(?!</form).){0,6000}?\btype\s*=\s*["'']?password'
    must_match: ['<form action="/login" method="GET"><input type="password" name="p"></form>']
    must_not_match: ['<form action="/login" method="post"><input type="password"></form>', '<form id="login"><input type="password"></form>']

  - id: page-script-without-tls
    title: Script loaded without TLS
    cwe: CWE-829
    severity: NOTE
    explanation: Anyone on the network path can replace it.
    fix: Load it over HTTPS with an `integrity` attribute, or serve your own copy.
    pattern: '(?i)<script\b[^<>]{0,200}\bsrc\s*=\s*["'']?http://(?!localhost|127\.|\{)'
    must_match: ['<script src="http://cdn.example.com/a.js"></script>']
    must_not_match: ['<script src="https://cdn.example.com/a.js"></script>']
