"""The `api` agent's side in the sandbox. Only `endpoint` and `records` may be imported from outside it.

pydantic-ai gives the three protocols one conversation loop, at the price of a slow import in each call.
"""
