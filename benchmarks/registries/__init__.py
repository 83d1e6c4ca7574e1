"""Generate seeded registries of made-up skills."""
