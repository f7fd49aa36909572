"""What every layer needs: errors, text, files and globs. Importing this package imports nothing."""
