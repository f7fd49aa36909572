"""Which files a target has, what is in them, and whether any has changed. Audits and panels both begin here."""
