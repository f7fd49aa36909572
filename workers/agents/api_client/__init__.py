"""The `api` agent's side in the sandbox. Only `endpoint` and `records` may be imported from outside it."""
