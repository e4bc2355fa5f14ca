"""The session rule, and its plan for files and frames. `footfall.web` holds its plan for the warehouse."""
