"""What a validator's schema, such as `z.object({ id: z.number() })`, proves of the entries that it lets through."""

from functools import reduce
from operator import and_

from workers.flow.linker.project import File, Project, is_own
from workers.flow.summary import DOUBTED


class Schemas:
    """The models make a schema stand for the object that lists its fields, so each field is one of its members."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._catalogue = project.catalogue
        self._methods = frozenset(project.catalogue.lists["validating_methods"])

    def marks(self, file: File, callee: str, key: str) -> int | None:
        """None unless the callee is a schema's validating method. `key` is the entry that is of interest."""
        schema, _, method = callee.rpartition(".")
        if method not in self._methods or not schema:
            return None
        project, says = self._project, self._catalogue.says
        entities = project.resolve(file, schema)
        if rules := [entity for entity in entities if says("schema_rule", entity)]:
            return reduce(and_, map(self._cleared_by, rules))
        fields = {
            name: rules
            for entity in filter(is_own, entities)
            for name in project.names_in(entity)
            if (rules := [rule for rule in project.members(entity, name) if says("schema_rule", rule)])
        }
        if key in fields and "$" not in schema:
            return reduce(and_, map(self._cleared_by, fields[key]))
        is_schema = fields or says("schema_name", callee)
        return self._catalogue.marks(["shape"]) | DOUBTED if is_schema else None

    def _cleared_by(self, rule: str) -> int:
        says, marks = self._catalogue.says, self._catalogue.marks
        if says("scalar_rule", rule):
            return self._catalogue.numeric
        return (0 if says("open_rule", rule) else marks(["shape"])) | (DOUBTED if says("narrowing_rule", rule) else 0)
