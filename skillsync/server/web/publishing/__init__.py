"""The pages that change a skill. Each shows what would change before it publishes."""
