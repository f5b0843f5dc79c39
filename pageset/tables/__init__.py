"""Products, variants, reviews and pages as rows. Pure: a stored set and its layout's profile in, rows out."""
