"""Is a URL a page, a tool or a copy?"""
