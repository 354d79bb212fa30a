"""The page that shows a run, live or finished."""
