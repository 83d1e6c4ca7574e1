"""What only the pages ask of the core: previews, edits, blame, and how proposals ended."""
