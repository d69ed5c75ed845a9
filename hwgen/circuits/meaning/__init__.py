"""What a simulator makes of a flat design, as and-inverter graphs, and where that is unknown."""
