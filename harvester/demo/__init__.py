"""A small site on loopback, harvested three times as it changes: `python -m harvester.demo FOLDER`."""
