"""The one place that assembles a site from its configuration, and the frame loop that it runs."""
