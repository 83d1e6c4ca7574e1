"""The front matter of SKILL.md, and what it declares."""
