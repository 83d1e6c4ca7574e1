"""Which skill a name means, and what to say when it means several or none."""
