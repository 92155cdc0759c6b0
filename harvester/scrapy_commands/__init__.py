"""Replaces `scrapy crawl`, which would exit 0 whatever happened."""
