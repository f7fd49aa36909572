# What the rules for JavaScript and TypeScript share. docs/writing-rules.md explains the keys.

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
  option-off:
    kind: pair
    has: {field: value, kind: 'false'}
