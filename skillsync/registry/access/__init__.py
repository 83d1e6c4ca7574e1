"""Internal: who may change what. One rule, asked by publish, by the guard and by `check`."""
