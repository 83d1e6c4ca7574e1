"""Long-lived agents: what people wrote for them, what they learned, and the context of both."""
