"""Scores of a fitted model, and the choice of the number of clusters."""
