"""Searches the pages under one folder of a site, and indexes whole sites."""

# The daemon tells its clients these deadlines before it has loaded the rest of this package.
DISCOVERY_SECONDS = 20  # A search then answers from what it has.
CHECK_SECONDS = 5
LONGEST_RUN_SECONDS = 6 * 3600
