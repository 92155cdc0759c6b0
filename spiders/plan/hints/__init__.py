"""What a site publishes about its pages and their changes: sitemaps, feeds and APIs."""
