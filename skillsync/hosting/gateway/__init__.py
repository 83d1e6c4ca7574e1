"""What the gateway asks of the core: agents' context, model APIs and learning."""
