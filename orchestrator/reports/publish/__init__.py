"""A report as review comments on a pull request. The server holds all the state: each comment says what it is for."""
