"""Plugin marketplaces: reading any repository's, and keeping a registry's own."""
