"""`skill.toml` and its JSON Schemas: how a skill is run, and what it takes and gives."""
