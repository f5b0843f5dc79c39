"""Runs crawls on many machines that share one Postgres.

A Procrastinate job carries one batch of sets from one host. The transaction that stores a batch's results also defers
the next batches, and ends the crawl when there are none. Procrastinate has no fencing, so each commit checks that its
batches still exist under its own name, and a batch that is handed out again gets a new id. Four times a second each
worker settles its share of each active host in `fleet_hosts`, by the database's clock.
"""
