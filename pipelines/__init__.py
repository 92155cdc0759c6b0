"""Scrapy item pipelines, in order: detect change, write WARC, write the log."""
