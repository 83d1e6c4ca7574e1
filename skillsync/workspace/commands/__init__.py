"""The operations on a workspace, as the command line, the API and the daemon call them."""
