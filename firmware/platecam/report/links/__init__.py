"""The camera's connections to the outside: a broker, webhooks and the central node."""
