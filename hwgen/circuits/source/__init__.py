"""From the files of a circuit to one flat design."""
