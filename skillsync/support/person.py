"""A person as Git records one: `Name <email>`."""

from typing import NamedTuple


class Person(NamedTuple):
    name: str
    email: str

    @classmethod
    def parse(cls, written: str | None) -> "Person":
        """Split `Name <email>`. Text without an address is all name."""
        name, bracket, email = (written or "").rpartition("<")
        if not bracket:
            return cls(email.strip(), "")
        return cls(name.strip(), email.removesuffix(">").strip())

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"
