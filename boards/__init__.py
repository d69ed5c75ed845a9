"""Platforms, board tops, links, and place and route."""
