"""Follows values through a project, from where they enter to where they do harm.

    source -> front end -> IR -> walker -> summary of the file -> linker -> hits with traces

The walker reads one file and knows nothing of the others, so that its result can be cached. Both stages run in a
subprocess that starts often, so this package imports little beyond the standard library and the grammars.
"""
