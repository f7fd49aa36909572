"""Our own analyses, with their rules as data."""
