"""Skills that need other skills: choosing one revision a name, and refusing what cannot work."""
