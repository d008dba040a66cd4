"""Tests scores of any origin against traits and outcomes."""
