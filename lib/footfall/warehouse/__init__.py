"""Hits in ClickHouse: the column contract, the tables, loading, replay and the layer checks."""
