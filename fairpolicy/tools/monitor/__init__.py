"""Watches a model over a span of periods, with one risk of a false alarm for all of them."""
