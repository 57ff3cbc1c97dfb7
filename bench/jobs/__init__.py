"""One file of jobs for each area."""
