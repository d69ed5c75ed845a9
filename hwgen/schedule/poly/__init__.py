"""From a polynomial program to its accelerator's instructions."""
