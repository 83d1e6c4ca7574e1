"""Internal: Click commands and all terminal output."""
