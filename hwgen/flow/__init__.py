"""One function for each verb, the build folder and reports."""
