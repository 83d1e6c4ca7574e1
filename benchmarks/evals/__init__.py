"""How far the verdicts of `eval` can be trusted."""
