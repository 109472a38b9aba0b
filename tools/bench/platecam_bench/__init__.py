"""`platecam bench`: each suite is a function that takes `Inputs` and yields the rows of one table."""
