"""Questions about an inferred graph: its free sizes, its iterations, and where its shapes disagree."""
