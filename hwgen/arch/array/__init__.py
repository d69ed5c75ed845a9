"""Several engines on one chip: their registers, area, sizing and cycle model."""
