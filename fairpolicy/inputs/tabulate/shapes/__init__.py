"""Tells tables of people from tables of counts, and totals from groups."""
