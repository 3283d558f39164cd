"""Cohorts. This is private, but for `python -m warpix.batch` and the names that `warpix` takes from it."""
