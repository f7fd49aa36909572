"""The second stage: joins the summaries of one language, and follows each sink's value back to where it entered."""
