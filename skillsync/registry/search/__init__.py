"""Full-text search of skills."""
