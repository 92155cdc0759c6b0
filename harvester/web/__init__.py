"""The server: the web interface, replay, Memento, the CDX API, and the fallback for a failing site."""
