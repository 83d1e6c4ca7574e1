"""A seeded simulation of a team that uses skillsync while things go wrong around it.

`world` is what exists, `steps` is what can happen there, `checks` is what must always hold, and
`episodes` lets Hypothesis choose the steps. Only `launcher` imports skillsync, to run its command.
"""
