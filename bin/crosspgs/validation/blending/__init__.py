"""Blends scores: a trait's own, those that it borrows, and by ancestry."""
