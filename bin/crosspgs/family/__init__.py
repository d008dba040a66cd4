"""Family history: from what people report of their relatives to their expected liability."""
