"""The steps that read, list and test the endpoints of health records."""
