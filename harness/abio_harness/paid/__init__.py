"""Everything between an agent and a provider's bill."""
