"""The host's side of an array of engines, and the vendors' libraries through which it is reached."""
