"""Model reviewers: one small protocol, its backends, and the job that turns an untrusted reply into an outcome."""
