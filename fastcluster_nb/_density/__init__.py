"""Methods that cluster by density, and the walks over pairs of rows that they share."""
