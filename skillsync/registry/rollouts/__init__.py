"""Roll-outs: who gets a new revision when, who holds which, and which skills are retired."""
