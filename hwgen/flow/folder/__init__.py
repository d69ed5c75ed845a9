"""What a build folder holds, and how it is written and opened."""
