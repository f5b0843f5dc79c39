"""A demo shop whose product pages load nearly all their data through async interfaces."""
