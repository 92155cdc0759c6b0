"""Replaces `scrapy crawl` for our spider, with which Scrapy's own would exit 0 whatever happened."""
