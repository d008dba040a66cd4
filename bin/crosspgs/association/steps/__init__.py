"""The steps of --association, in the order files, plan, test, write and regenie."""
