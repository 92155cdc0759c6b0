"""The server for a folder of sites: its screens, its JSON API, and each site's own routes under its name."""
