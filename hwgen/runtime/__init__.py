"""Running a netlist on ciphertexts: files, threads, clusters and the host driver."""
