"""People whom an identity provider vouches for: their sessions, and the tokens that they make."""
