"""The cocotb runner, the benches and the driver's simulated transport."""
