files: '\.(html?|jinja2?|j2|njk|ejs|hbs|jsp)$'
example_file: page.html

rules:
  - id: page-comment-with-credential
    title: Credential in an HTML comment
    cwe: CWE-615
    severity: NON_BLOCKING
    explanation: Comments are sent to every visitor.
    fix: Delete the comment, and replace the credential.
    pattern: '(?is)<!--(?:(?!-->)[^<]){0,600}?(?P<at>\b(?:password|passwd|secret|api[_ -]?key)\s*(?:[:=]|is\b)\s*["'']?(?=\S{0,40}[\d@!_])[^\s{<$]{4})'
    must_match: ['<!-- staging password: tulip-42 -->']
    must_not_match: ['<!-- password: checked on the server -->']
