"""Polynomial programs in software, and the frames that their hardware is sent."""
