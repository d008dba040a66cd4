"""Polygenic scores built inside a biobank without overfitting, and their absolute risks."""
