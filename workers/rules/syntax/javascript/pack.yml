# What the rules for JavaScript and TypeScript share, and how values travel. docs/rules.md explains the keys.

root: program
calls: {call_expression: function, new_expression: constructor}

utils:
  function:
    any:
      - kind: function_declaration
      - kind: function_expression
      - kind: arrow_function
      - kind: method_definition
      - kind: class_declaration
  literal:
    any:
      - kind: string
      - kind: number
      - {kind: template_string, not: {has: {kind: template_substitution}}}
  constant:
    any:
      - matches: literal
      - {kind: identifier, regex: '^[A-Z][A-Z0-9_]+$'}
      - {kind: parenthesized_expression, has: {matches: constant}}
      - kind: binary_expression
        all: [{has: {field: left, matches: constant}}, {has: {field: right, matches: constant}}]
      - kind: ternary_expression
        all: [{has: {field: consequence, matches: constant}}, {has: {field: alternative, matches: constant}}]
  cleaning-call:
    call: '(?i)escap|sanit|purif|encode|quote|basename|parseInt|parseFloat|^Number$|^xss$|^esc$'
    not: {call: '(?i)unescap|unquote'}
  # What may be spliced into text without anyone needing to look further.
  harmless:
    any:
      - matches: constant
      - matches: cleaning-call
      - {kind: member_expression, has: {field: property, regex: '^length$'}}
      - kind: identifier
        pattern: $CLEANED
        inside:
          stopBy: {matches: function}
          follows:
            stopBy: end
            regex: '^const\b'
            has:
              kind: variable_declarator
              all: [{has: {field: value, matches: cleaning-call}}, {has: {field: name, pattern: $CLEANED}}]
  concatenation:
    kind: binary_expression
    has: {field: operator, regex: '^\+$'}
  unknown-operand:
    any:
      - all:
          - matches: concatenation
          - any: [{has: {field: left, matches: unknown-operand}}, {has: {field: right, matches: unknown-operand}}]
      - {pattern: $_, all: [{not: {matches: harmless}}, {not: {matches: concatenation}}]}
  url-property:
    kind: member_expression
    regex: '^((window|document|self)\.)?location\.(hash|search|href|pathname)$|^document\.(URL|documentURI|referrer|location)$|^window\.name$'
  request-url:
    all: [{not: {matches: anchored-url}}, {matches: request-data}]
  option-off:
    kind: pair
    has: {field: value, kind: 'false'}

flow:
  origins:
    request-data:
      any:
        - kind: member_expression
          regex: '^(req|request|ctx\.request)\??\.(query|body|params|headers|cookies|payload|url|originalUrl|path|files?|nextUrl)$|^ctx\.(query|params|headers)$|^event\.(queryStringParameters|pathParameters)$|^router\.query$'
        - call: '^(req|request)\.(get|header|param|json|text|formData)$|^c\.req\.(query|param|header|json)$|^use(Search)?Params$'
        - matches: url-property
        - call: '\.get$'
          has: {field: function, regex: 'earchParams\.get$'}
    assembled-text:
      any:
        - {kind: template_string, has: {kind: template_substitution, has: {matches: unknown-operand}}}
        - all: [{matches: concatenation}, {matches: unknown-operand}]
    # A URL whose host was fixed before anything else was appended.
    anchored-url:
      any: [{kind: binary_expression}, {kind: template_string}]
      regex: '^(["''`](/[\w?#]|[\w.]+[/?]|[?#]|\w+://[\w.:-]+[/?])|(`\$\{)?([A-Z][A-Z0-9_]+|(process\.env|config|this)\.[\w.]+|\w*[bB]ase\w*)(\}|\s*\+))'

  carrier:
    any:
      - all:
          - any: [{kind: parenthesized_expression}, {kind: await_expression}, {kind: non_null_expression}, {kind: as_expression}, {kind: array}, {kind: spread_element}]
          - has: {matches: CARRIED}
      - {kind: template_string, has: {kind: template_substitution, has: {matches: CARRIED}}}
      - kind: binary_expression
        all: [{has: {field: operator, regex: '^(\+|\|\||\?\?)$'}}, {has: {matches: CARRIED}}]
      - kind: ternary_expression
        any: [{has: {field: consequence, matches: CARRIED}}, {has: {field: alternative, matches: CARRIED}}]
      - kind: member_expression
        all: [{not: {has: {field: property, regex: '^(length|size)$'}}}, {has: {field: object, matches: CARRIED}}]
      - {kind: subscript_expression, has: {field: object, matches: CARRIED}}
      - all:
          - call: '\.(toString|trim\w*|to(Lower|Upper)Case|slice|substr(ing)?|split|join|concat|replace(All)?|get|getAll|pop|shift|at)$'
          - has: {field: function, has: {field: object, matches: CARRIED}}
      - call: '^(String|decodeURI(Component)?|unescape|atob|URL|URLSearchParams|JSON\.parse|Buffer\.from|(path\.)?(join|resolve|normalize)|(util\.)?format|(url|qs|querystring)\.parse)$|\.concat$'
        argument: {matches: CARRIED}

  assigned:
    inside:
      stopBy: end
      any:
        - follows:
            stopBy: end
            any:
              - has:
                  all:
                    - kind: variable_declarator
                    - has: &binds {field: name, any: [{pattern: $NAME}, {has: {stopBy: end, pattern: $NAME}}]}
                    - has: {field: value, matches: EARLIER}
                    - pattern: $STEP
              - all:
                  - not: {matches: function}
                  - has:
                      stopBy: {matches: function}
                      all:
                        - any: [{kind: assignment_expression}, {kind: augmented_assignment_expression}]
                        - has: {field: left, pattern: $NAME}
                        - has: {field: right, matches: EARLIER}
                        - pattern: $STEP
        - all:
            - kind: for_in_statement
            - has: {field: left, pattern: $NAME}
            - has: {field: right, matches: EARLIER}

  declared:
    # A parameter that NestJS fills in, or a request that is taken apart.
    request-data:
      inside:
        stopBy: end
        any:
          - all:
              - matches: function
              - has:
                  field: parameters
                  has:
                    all:
                      - any:
                          - regex: '^@(Query|Param|Body|Headers)\('
                            not: {regex: 'Parse\w+Pipe|:\s*(number|boolean)$'}
                          - regex: '^\{[\s,]*((query|body|params|headers|cookies|file)[\s,]*)+\}'
                            precedes: {stopBy: end, regex: '^res\b'}
                      - has: {stopBy: end, pattern: $NAME}
                      - pattern: $STEP
          - follows:
              stopBy: end
              has:
                all:
                  - {kind: variable_declarator, regex: '^\{[\s,]*((query|body|params|headers|cookies)[\s,]*)+\}\s*=\s*(req|request)$'}
                  - has: *binds
                  - pattern: $STEP

  checked:
    inside:
      stopBy: end
      any:
        - &check
          kind: if_statement
          has:
            field: condition
            has:
              stopBy: end
              all:
                - call: '(?i)\.(test|match|includes|has|startsWith|indexOf|isInteger)$|valid|safe|allow|^isNaN$'
                - has: {stopBy: end, pattern: $NAME}
        - follows:
            stopBy: end
            any:
              - <<: *check
                any:
                  - regex: '\b(return|throw|continue)\b'
                  - has: {stopBy: end, kind: assignment_expression, has: {field: left, pattern: $NAME}}
              - kind: expression_statement
                has:
                  kind: assignment_expression
                  all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, matches: cleaning-call}}]
