"""The locator, reader and end networks. Only this package needs PyTorch."""
