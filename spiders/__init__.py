"""What to ask for, and how: the Scrapy spider, its download handler, robots.txt and politeness."""
