"""The words of the product as types: jobs, page sets, calls, links, responses, handlers, options."""
