"""The results of evals, as a registry keeps them for reviewers."""
