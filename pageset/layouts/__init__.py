"""What a site's pages are: their parts, their templates, their roles, and which links are worth opening."""
