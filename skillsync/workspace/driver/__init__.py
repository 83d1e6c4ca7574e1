"""The one driver: read the state, resolve by a policy, plan, apply, and report."""
