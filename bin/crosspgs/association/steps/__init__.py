"""The steps of --association, in the order files, check, run, write and regenie."""
