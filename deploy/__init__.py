"""Board bundles, their installer, and the measurements behind docs/porting.md. Not part of the wheel."""
