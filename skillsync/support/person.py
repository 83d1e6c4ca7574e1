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

    @classmethod
    def email_of(cls, written: str | None) -> str:
        """Return the address in `Name <email>` as it is compared, which is in lower case."""
        return cls.parse(written).email.lower()

    def __str__(self) -> str:
        return f"{self.name} <{self.email}>"
