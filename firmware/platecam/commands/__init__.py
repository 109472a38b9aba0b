"""One module per `platecam` command: a docstring, `add_arguments(parser)` and `main(args) -> int`."""
