"""Answering agents and people who do not use the command line. No protocol is known here."""
