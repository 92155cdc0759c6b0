"""What the site's editor would say had happened."""
