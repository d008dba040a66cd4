"""The prediction methods, which turn a training set into candidate scores."""
