"""Running and composing skills, and the state that they keep."""
