"""The target's dependencies: manifests and lock files read as data, the bill of materials, and licences."""
