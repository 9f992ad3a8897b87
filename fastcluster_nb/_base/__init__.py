"""What the estimators share: validation and the iteration loop."""
