"""The gate bootstrapping engine."""
