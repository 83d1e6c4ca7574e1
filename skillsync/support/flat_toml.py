"""Writing TOML with one value a line, as locks are, at several times tomlkit's speed."""

from typing import Any


def lines(values: dict[str, Any]) -> str:
    """Render a table's keys, without those whose value is None."""
    return "".join(_line(key, value) for key, value in values.items() if value is not None)


def _line(key: str, value: Any) -> str:
    if key.isascii() and key.isalnum() and (simple := _simple(value)):
        return f"{key} = {simple}\n"
    import tomlkit

    inline = tomlkit.array()
    inline.append(value)
    return f"{tomlkit.key(key).as_string()} = {inline.as_string()[1:-1]}\n"


def _simple(value: Any) -> str | None:
    if isinstance(value, str) and value.isprintable() and '"' not in value and "\\" not in value:
        return f'"{value}"'
    if isinstance(value, list) and all(items := [_simple(item) or "" for item in value]):
        return f"[{', '.join(items)}]"
    return str(value) if type(value) is int else None
