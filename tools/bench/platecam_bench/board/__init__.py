"""The suites that measure the built engine, here and under QEMU."""
