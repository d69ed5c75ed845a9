"""The verbs and the folders of NTT cores and polynomial programs."""
