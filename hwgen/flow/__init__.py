"""The public API: named steps, the build folder and reports."""
