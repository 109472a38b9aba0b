"""Events on their way out: stored first, and kept until every link has acknowledged them."""
