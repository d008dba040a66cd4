"""The endpoints of a run's own people: their list, and the scores' tests against new diagnoses."""
