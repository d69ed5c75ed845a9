"""The `polynomial` dialect: its spellings, its rings, and its operators as loops around primitives."""
