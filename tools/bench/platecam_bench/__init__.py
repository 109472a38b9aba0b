"""`platecam bench`: each suite is a function that yields the rows of one table."""
