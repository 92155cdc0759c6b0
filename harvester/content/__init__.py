"""What pages, style sheets, scripts, feeds and playlists say: their text encoding, and the URLs that they refer to."""
