"""The branches and refs that skillsync keeps in a registry, beside the registry's own branch."""

PROPOSALS = "proposals/"
"""The prefix of the branches that wait for review."""
PROPOSAL_REFS = f"refs/heads/{PROPOSALS}"
OWN_BRANCHES = "skillsync/"
"""The prefix of the branches that hold skillsync's records."""
AGENTS_BRANCH = f"{OWN_BRANCHES}agents"
OUTCOME_REFS = "refs/skillsync/outcomes/"
