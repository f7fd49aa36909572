# What the rules for Go share, and how values travel. docs/rules.md explains the keys.

root: source_file
calls: {call_expression: function}

utils:
  function:
    any: [{kind: function_declaration}, {kind: method_declaration}, {kind: func_literal}]
  string:
    any: [{kind: interpreted_string_literal}, {kind: raw_string_literal}]
  concatenation:
    kind: binary_expression
    has: {field: operator, regex: '^\+$'}
  harmless:
    any:
      - matches: string
      - kind: int_literal
      - call: '(?i)^strconv\.|escape|quote|sanit|placeholder'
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
        - call: '^(r|req|request|(c|ctx)\.Request(\(\))?)\.(URL\.Query|FormValue|PostFormValue|PathValue|Cookie|Referer|UserAgent|Header\.Get)$'
        - call: '^(c|ctx)\.(Query|DefaultQuery|QueryParam|Param|Params|PostForm|DefaultPostForm|FormValue|GetHeader|Cookie)$|^mux\.Vars$|^chi\.URLParam$|^(ps|params)\.ByName$'
          not: {argument: {regex: '^(ctx|"(?i:select) )'}}
        - kind: selector_expression
          regex: '^(r|req|request|(c|ctx)\.Request(\(\))?)\.(URL\.(Path|RawQuery)|Form|PostForm|RequestURI)$'
    assembled-text:
      any:
        - all: [{matches: concatenation}, {matches: unknown-operand}]
        - {call: '^fmt\.Sprintf$', argument: {matches: string, regex: '%[sv]'}, position: 1}
    # Text in which a variable stands where SQL expects a value, rather than a table or column name.
    sql-with-value:
      any:
        - call: '^fmt\.Sprintf$'
          argument: {matches: string, regex: '(?i)(=|like|<|>)\s*\\?["'']?(%%)?%[sv]|''%[sv]'''}
          position: 1
        - all: [{matches: concatenation}, {regex: '(?i)(=\s*|''%?|like\s+)["`]\s*\+'}, {matches: unknown-operand}]
    # A URL whose host was fixed before anything else was appended.
    anchored-url:
      any: [{kind: binary_expression}, {call: '^fmt\.Sprintf$'}]
      regex: '^(fmt\.Sprintf\(\s*)?(["`](/[\w?#]|\w+://[\w.:-]+[/?]|%s/)|[\w.]*(?i:base|prefix|endpoint)\w*\s*\+)'

  carrier:
    any:
      - {kind: parenthesized_expression, has: {matches: CARRIED}}
      - all: [{matches: concatenation}, {has: {matches: CARRIED}}]
      - all:
          - any: [{kind: selector_expression}, {kind: index_expression}, {kind: slice_expression}, {kind: type_conversion_expression}, {kind: type_assertion_expression}]
          - has: {field: operand, matches: CARRIED}
      - all: [{call: '\.(Get|String)$'}, {has: {field: function, has: {field: operand, matches: CARRIED}}}]
      - call: '^(string|fmt\.Sprint(f|ln)?|strings\.(Trim\w*|To(Lower|Upper)|Join|Split|Fields|Replace(All)?)|(path|filepath)\.(Join|Clean)|url\.(Parse|QueryUnescape|PathUnescape))$'
        argument: {matches: CARRIED}

  assigned:
    inside:
      stopBy: end
      follows:
        stopBy: end
        all:
          - not: {matches: function}
          - any:
              - &assignment
                all:
                  - any:
                      - any: [{kind: short_var_declaration}, {kind: assignment_statement}]
                        all: [{has: {field: left, has: {pattern: $NAME}}}, {has: {field: right, has: {matches: EARLIER}}}]
                      - kind: var_spec
                        all: [{has: {field: name, pattern: $NAME}}, {has: {field: value, has: {matches: EARLIER}}}]
                  - pattern: $STEP
              - has: {<<: *assignment, stopBy: {matches: function}}

  declared:
    # A struct that the request body was decoded into.
    request-data:
      inside:
        stopBy: end
        follows:
          stopBy: end
          all:
            - not: {matches: function}
            - has:
                stopBy: {matches: function}
                all:
                  - call: '^json\.NewDecoder\((r|req|request)\.Body\)\.Decode$|^(c|ctx)\.((Should)?Bind\w*|BodyParser)$'
                    argument: {kind: unary_expression, has: {field: operand, pattern: $NAME}}
                  - pattern: $STEP

  checked:
    inside:
      stopBy: end
      any:
        - &check
          kind: if_statement
          has:
            not: {kind: block}
            any:
              - &test
                all:
                  - any: [{call: '(?i)match|contains|HasPrefix|IsLocal|valid|safe|allow|^strconv\.'}, {kind: index_expression, regex: '(?i)^\w*(allow|valid)'}]
                  - has: {stopBy: end, pattern: $NAME}
              - has: {<<: *test, stopBy: end}
        - follows:
            stopBy: end
            any:
              - *check
              - kind: assignment_statement
                all: [{has: {field: left, has: {pattern: $NAME}}}, {has: {field: right, regex: '(?i)^[\w.]*(escape|sanit|\.Base\()'}}]
                not: {has: {field: right, regex: '(?i)^[\w.]*unescape'}}
