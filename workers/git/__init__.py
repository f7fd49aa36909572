"""Running git: `command` in the user's own project, and `repository` under supervision, on code under audit."""
