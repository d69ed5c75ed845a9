"""The task graph, batches, ciphertext slots and the program image."""
