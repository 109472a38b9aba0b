"""HTTP, MQTT and TLS clients."""
