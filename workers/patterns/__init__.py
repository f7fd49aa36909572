"""Our rules that look at one file at a time: syntax patterns for ast-grep, and text patterns."""
