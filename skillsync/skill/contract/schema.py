"""Checking JSON Schemas, and values against them. No `$ref` is ever fetched.

jsonschema is slow to import, so only a skill that has a schema loads this module.
"""

from typing import Any

import jsonschema
from jsonschema import validators
from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from skillsync.skill.contract import schema_json

# Left to its default, jsonschema opens any URL that a `$ref` names. An empty registry cannot.
_NOTHING: Registry[Any] = Registry()
_SHOWN = 80
_ENDLESS = "its `$ref`s go round without end"


def fault(schema: Any) -> str | None:
    """Return why `schema` cannot be used, if it cannot."""
    named = schema.get("$schema") if isinstance(schema, dict) else None
    if named is not None and not (isinstance(named, str) and _dialect(schema, None)):
        return f"`$schema` is {named!r}, which is not a known draft; leave it out for 2020-12"
    dialect = _dialect(schema)
    try:
        dialect.check_schema(schema)
        return _bad_reference(schema, dialect)
    except jsonschema.SchemaError as error:
        return _explain(error)
    except (RecursionError, OverflowError, ValueError) as error:  # from a pattern or an `$id`
        return f"it cannot be read ({error})"


def violation(schema: Any, value: Any) -> str | None:
    """Return the field of `value` that `schema` refuses, and why. It must have no `fault`."""
    validator = _dialect(schema)(schema, registry=_NOTHING)
    try:
        first = next(validator.iter_errors(value), None)
    except RecursionError:
        return f"the schema cannot be applied: {_ENDLESS}"
    except (Unresolvable, OverflowError) as error:
        return f"the schema cannot be applied: {error}"
    return _explain(jsonschema.exceptions.best_match([first])) if first else None


def _dialect(schema: Any, default: Any = jsonschema.Draft202012Validator) -> Any:
    if not isinstance(schema, dict):
        return default
    try:
        return validators.validator_for(schema, default=default)
    except ValueError:  # `$schema` is no URL
        return default


def _bad_reference(schema: Any, dialect: Any) -> str | None:
    rules: Specification[Any] = specification_with(dialect.ID_OF(dialect.META_SCHEMA))
    root = rules.create_resource(schema)
    pending, seen = [(root, _NOTHING.resolver_with_root(root))], set()
    leads: dict[int, int] = {}
    while pending:
        resource, resolver = pending.pop()
        node = resource.contents
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        pending += [(inner, resolver.in_subresource(inner)) for inner in resource.subresources()]
        for ref in (node[key] for key in ("$ref", "$dynamicRef") if key in node):
            try:
                found = resolver.lookup(ref)
            except (Unresolvable, TypeError, AttributeError):
                return f"the `$ref` {ref!r} is not in this schema, and nothing is fetched"
            if id(found.contents) not in leads.values():
                dialect.check_schema(found.contents)
            leads[id(node)] = id(found.contents)
            pending.append((rules.create_resource(found.contents), found.resolver))
    return _ENDLESS if _has_loop(leads) else None


def _has_loop(leads: dict[int, int]) -> bool:
    while onward := {start: end for start, end in leads.items() if end in leads}:
        if len(onward) == len(leads):
            return True
        leads = onward
    return False


def _explain(error: Any) -> str:
    """Describe a validation error briefly. The library quotes the value, which may be megabytes."""
    quoted = repr(error.instance)
    message = str(error.message)
    if len(quoted) > _SHOWN:
        message = message.replace(quoted, f"{quoted[:_SHOWN]}...")
    where = schema_json.place(error.absolute_path)
    return (f"`{where[:200]}`: " if where else "") + message[:400]
