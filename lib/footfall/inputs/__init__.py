"""Users' files: finding them, and reading them as lines, tables and times."""
