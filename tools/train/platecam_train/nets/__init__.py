"""The locator and reader networks. Only this package needs PyTorch."""
