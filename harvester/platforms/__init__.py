"""What only a platform knows about its sites. Each profile is a data file in profiles/."""
