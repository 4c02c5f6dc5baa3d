"""From files to recipes. Each dialect is a mapping onto the same settings."""
