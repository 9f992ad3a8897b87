"""Subtractive and mountain clustering, which cut one peak of potential after another."""
