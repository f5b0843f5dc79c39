"""One Alembic history for SQLite and Postgres. A released migration is never edited."""
