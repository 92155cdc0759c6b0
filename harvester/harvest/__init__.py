"""One harvest, from the lock to the commit, and the state that the spider and the pipelines share."""
