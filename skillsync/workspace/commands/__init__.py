"""The operations on a workspace, and the one driver that they share."""
