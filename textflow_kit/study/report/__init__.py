"""From a table of runs to statistics, tables and plots."""
