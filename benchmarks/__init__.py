"""Speed and memory, measured on loopback. Run each as `python -m benchmarks.NAME`."""
