"""The host's side of a board: its UART and Ethernet bridges, and the devices behind them."""
