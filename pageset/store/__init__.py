"""The database: schema, writing, the frontier and queries. All SQL lives here."""
