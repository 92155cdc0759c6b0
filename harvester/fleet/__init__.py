"""Harvests on many machines: Celery hands them out, through Redis, over shared storage."""
