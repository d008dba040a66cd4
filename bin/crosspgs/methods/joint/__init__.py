"""`full` for a cohort of several ancestries: one joint fit, and a score for each ancestry."""
