project = "Bakery manual"
html_baseurl = "http://site.invalid/"
html_show_copyright = False
