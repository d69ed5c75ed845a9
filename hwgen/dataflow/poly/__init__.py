"""From a lowered polynomial program to its graph of operations on rows of residues."""
