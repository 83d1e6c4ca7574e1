"""What several benchmarks share: options, sandboxes, loopback servers and reports."""
