# What the rules for Java share, and how values travel. docs/rules.md explains the keys.

root: program
calls: {method_invocation: name, object_creation_expression: type}

utils:
  function:
    any: [{kind: method_declaration}, {kind: constructor_declaration}, {kind: class_declaration}]
  concatenation:
    kind: binary_expression
    has: {field: operator, regex: '^\+$'}
  harmless:
    any:
      - kind: string_literal
      - kind: decimal_integer_literal
      - {any: [{kind: identifier}, {kind: field_access}], regex: '(^|\.)[A-Z][A-Z0-9_]+$'}
      - call: '(?i)escape|quote|sanit|encode|^parse(Int|Long)$'
  unknown-operand:
    any:
      - all:
          - matches: concatenation
          - any: [{has: {field: left, matches: unknown-operand}}, {has: {field: right, matches: unknown-operand}}]
      - {pattern: $_, all: [{not: {matches: harmless}}, {not: {matches: concatenation}}]}
  request-url:
    all: [{not: {matches: anchored-url}}, {matches: request-data}]

flow:
  origins:
    request-data:
      any:
        - call: '^get(Parameter(Values|Map)?|Headers?|QueryString|Cookies|PathInfo|InputStream|Reader)$'
          receiver: '(?i)(req|request)(\(\))?$'
        - call: '^getOriginalFilename$'
    assembled-text:
      any:
        - all: [{matches: concatenation}, {matches: unknown-operand}]
        - {call: '^format$', argument: {kind: string_literal, regex: '%s'}}
    # Text in which a variable stands where SQL expects a value, rather than a table or column name.
    sql-with-value:
      any:
        - {call: '^format$', argument: {kind: string_literal, regex: '(?i)(=|like)\s*''?%s'}}
        - all: [{matches: concatenation}, {regex: '(?i)(=\s*|''%?|like\s+)"\s*\+\s*(?-i:[a-z])'}, {matches: unknown-operand}]
    # A URL whose host was fixed before anything else was appended.
    anchored-url:
      kind: binary_expression
      regex: '^("(redirect:)?(/[\w?#]|\w+://[\w.:-]+[/?])|([A-Z][A-Z0-9_]+|\w*[bB]ase\w*|\w+\.getContextPath\(\))\s*\+)'

  carrier:
    any:
      - {any: [{kind: parenthesized_expression}, {kind: cast_expression}, {kind: array_initializer}, {kind: array_creation_expression}], has: {matches: CARRIED}}
      - all: [{matches: concatenation}, {has: {matches: CARRIED}}]
      - kind: ternary_expression
        any: [{has: {field: consequence, matches: CARRIED}}, {has: {field: alternative, matches: CARRIED}}]
      - {kind: array_access, has: {field: array, matches: CARRIED}}
      - all:
          - call: '^(toString|trim|strip|to(Lower|Upper)Case|substring|split|concat|replace|append|toPath|toURL|nextElement|get\w*)$'
          - not: {call: 'Id$|Size$|Length$|Count$|^getFileName$'}
          - has: {field: object, matches: CARRIED}
      - call: '^(format|formatted|concat|append|join|decode|decodeBase64|resolve|asList|String|StringBuilder|StringBuffer|StringReader|ByteArrayInputStream|InputSource|(java\.\w+\.)?(File|URL|URI))$'
        argument: {matches: CARRIED}
      - {call: '^(get|of|create|valueOf)$', receiver: '^(Paths?|URI|String|List)$', argument: {matches: CARRIED}}

  assigned:
    inside:
      stopBy: end
      any:
        - follows:
            stopBy: end
            all:
              - not: {matches: function}
              - any:
                  - has:
                      all: [{kind: variable_declarator}, {has: {field: name, pattern: $NAME}}, {has: {field: value, matches: EARLIER}}, {pattern: $STEP}]
                  - has:
                      stopBy: end
                      all:
                        - any:
                            - {kind: assignment_expression, all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, matches: EARLIER}}]}
                            - all:
                                - call: '^(append|add)$'
                                - has: {field: object, any: [{pattern: $NAME}, {has: {stopBy: end, pattern: $NAME}}]}
                                - argument: {matches: EARLIER}
                        - pattern: $STEP
        - {kind: enhanced_for_statement, all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, matches: EARLIER}}]}

  declared:
    # A parameter that Spring or JAX-RS fills in. Spring binds a handler's plain `String` parameters too.
    request-data:
      inside:
        stopBy: end
        kind: method_declaration
        has:
          field: parameters
          has:
            all:
              - has: {field: name, pattern: $NAME}
              - not: {has: {field: type, regex: '^(int|long|boolean|double|Integer|Long|Boolean|Double|UUID)$'}}
              - any:
                  - regex: '@(RequestParam|PathVariable|RequestHeader|RequestBody|CookieValue|ModelAttribute|(Query|Path|Form|Header|Cookie)Param)\b'
                  - regex: '^(final\s+)?String\s'
                    inside: {inside: {has: {kind: modifiers, regex: '@(Request|Get|Post|Put|Delete|Patch)Mapping'}}}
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
              all: [{call: '(?i)^(matches|contains\w*|startsWith)$|valid|safe|allow|check'}, {has: {stopBy: end, pattern: $NAME}}]
        - follows:
            stopBy: end
            any:
              - *check
              - kind: expression_statement
                has:
                  kind: assignment_expression
                  all: [{has: {field: left, pattern: $NAME}}, {has: {field: right, call: '(?i)escape|sanit|^encode|filter'}}]
                  not: {has: {field: right, call: '^unescape'}}
