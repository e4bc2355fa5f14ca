"""Sessions in the warehouse, and the web marts made from them. Each file in `marts/` says what one row is."""
