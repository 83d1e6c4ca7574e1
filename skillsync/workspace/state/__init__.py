"""What is stored about a workspace: its manifest, lock, record and targets."""
