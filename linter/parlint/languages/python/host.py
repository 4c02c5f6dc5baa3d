"""What the interpreter asks of whoever knows the frameworks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from parlint.core.values import Unknown
from parlint.languages.python.values import MISSING, Arguments, Class, External, Function, Record

if TYPE_CHECKING:
    from parlint.languages.python.machine import Machine


class Host:
    """As it stands, a host that knows no library."""

    @property
    def noted(self) -> int:
        """How many calls it has taken note of. One that leads to such a call must be run each time."""
        return 0

    def roots(self, module: str, importer: str) -> list[str]:
        """The folders in which the file `importer` looks for an absolute import."""
        return []

    def locate(self, name: str, user: str) -> str | None:
        """The file or folder that a path means to the code in the file `user`, if it is in the tree."""
        return None

    def reads(self, module: str) -> bool:
        """Whether a module's source is worth following."""
        return True

    def trusts(self, name: str) -> bool:
        """Whether a dotted name is in a library whose habits are known.

        Its imports succeed and have no side effects, its decorators only mark, and its classes are plain.
        """
        return False

    def trusts_base(self, cls: Class) -> bool:
        """Whether a class without source leaves the attributes of its subclasses alone."""
        return self.trusts(cls.qualified)

    def replace(self, name: str) -> Any:
        """What to use for a dotted name, whatever its source says; or MISSING."""
        return MISSING

    def external(self, machine: Machine, name: str) -> Any:
        """The value of a dotted name that has no source."""
        return External(name)

    def is_constant(self, name: External) -> bool:
        """Whether an external name is a value of its own, unequal to every other."""
        return name.value is not MISSING

    def call(self, machine: Machine, function: External, arguments: Arguments) -> Any:
        """The result of calling an external name, or MISSING if it could do anything."""
        return MISSING

    def class_defaults(self, name: str) -> Mapping[str, Any]:
        """What is known of the defaults of a class that has no source."""
        return {}

    def is_declarative(self, cls: Class) -> bool:
        """Whether a class just keeps its arguments as attributes, so that `__init__` is not followed."""
        return not cls.path and self.trusts_base(cls)

    def follows(self, method: Function) -> bool:
        """Whether to run a method that sets up an object."""
        return method.name != "__init__" or not (method.owner and self.is_declarative(method.owner))

    def only_reads(self, cls: Class | None, method: str) -> bool:
        """Whether a method leaves the object and its arguments as they are. It is then not followed."""
        return False

    def spelling(self, record: Record, name: str) -> str:
        """The attribute that another name is an alias of. An empty name means the object itself."""
        return name

    def default(self, machine: Machine, record: Record, name: str) -> Any:
        """An attribute that neither the object nor the known part of its class has; MISSING if none."""
        return MISSING if record.cls.complete else Unknown(f"{record.cls.name}.{name} is not known")

    def has(self, machine: Machine, record: Record, name: str) -> bool | Unknown:
        """What `hasattr` says of such an attribute."""
        value = self.default(machine, record, name)
        return value if isinstance(value, Unknown) else value is not MISSING
