"""The kind of run in which an agent writes patches, and each is checked before anybody is offered it."""
