"""Studies: data sets, the runner, scoring, statistics and reports."""
