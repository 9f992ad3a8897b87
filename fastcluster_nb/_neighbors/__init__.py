"""Exact nearest neighbours, and neighbours within a radius."""
