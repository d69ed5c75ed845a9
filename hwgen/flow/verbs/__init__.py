"""One function for each command, which `hwgen.api` names."""
