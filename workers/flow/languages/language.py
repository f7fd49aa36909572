"""What a front end gives the engine. It lowers syntax and resolves names, and holds no knowledge of security."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar

from workers.flow import ir
from workers.flow.summary import ROOT


class Layout:
    """How one project's imports find its modules, and which of those it offers to others."""

    def __init__(self, modules: Mapping[str, Sequence[str]], manifests: Mapping[str, Any]) -> None:
        """`modules` has the paths of the files of each module; a package that only holds other modules has none."""
        self.modules = modules
        self.manifests = manifests

    def locate(self, importer: str, specifier: str) -> str | None:
        """The module that the file at `importer` means, or None for one from outside the project."""
        return module if (module := f"{ROOT}.{specifier}") in self.modules else None

    def is_library(self, path: str) -> bool:
        """Whether the file belongs to a package that is made for other programs to call."""
        return False

    def traits(self) -> Collection[str]:
        """What the manifests say of the whole project, for a sink's `project_has`."""
        return ()

    def is_entry(self, path: str) -> bool:
        """Whether what the file exports is its package's API, even where the package calls that itself."""
        return False


class Language:
    name: ClassVar[str]
    """Also the folder of its models."""
    prefix: ClassVar[str]
    """What the ids of its findings begin with."""
    example: ClassVar[str]
    """The name of the file in which a rule's examples are run."""
    layout: ClassVar[type[Layout]] = Layout

    builtins: ClassVar[Collection[str]] = ()
    """The names that need no import, and that no other file can define."""
    standard_modules: ClassVar[Collection[str]] = ()
    """The first parts of names that are never the project's own."""
    overloaded: ClassVar[Mapping[str, str]] = {}
    """The arithmetic operators that also join other things, each with the name of what it then gives."""

    enforces_types: ClassVar[bool] = False
    """A declared number holds no text."""
    text_classes: ClassVar[Sequence[str]] = ()
    """Where types tell overloads apart: the name of a text, and then those of its bases."""
    implicit_receiver: ClassVar[bool] = False
    """Inside a class, a bare name may be a member."""
    finds_classes_by_name: ClassVar[bool] = False
    """A file may use a class that it does not import: through a global `using`, or because it is loaded by name."""
    has_extension_methods: ClassVar[bool] = False
    """The project may add a method to any class, even a text."""
    returns_errors: ClassVar[bool] = False
    """The last of several results says whether the call failed."""
    mappings_are_indexed: ClassVar[bool] = True
    """The entries of a mapping are not its members."""
    entries_are_attributes: ClassVar[bool] = False
    """`a["b"]` is `a.b`."""
    star_imports_are_members: ClassVar[bool] = False
    """Other modules can import from a module what that has imported whole."""
    shares_variables: ClassVar[bool] = False
    """A variable that a file does not define may be one that another file of its module assigns."""
    includes_scripts: ClassVar[bool] = False
    """That holds only among files that include each other, and for the values at an include or at a file's end."""

    def lower(self, path: str, data: bytes, worth_reading: Sequence[str]) -> ir.Module:
        """Raises `ir.UnparsableError`. Of a file of tests, only what holds one of the words need be lowered."""
        raise NotImplementedError

    def read_manifest(self, path: str, data: bytes) -> Any:
        """What the layout needs of it, as JSON."""
        return None


def module_of(path: str) -> str:
    """The dotted name of a file or a folder. A dot in a name would be taken for a separator."""
    return ".".join(part.replace(".", "_") for part in path.split("/") if part)
