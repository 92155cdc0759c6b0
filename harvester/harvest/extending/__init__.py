"""A user's Scrapy settings and components, joined with ours."""
