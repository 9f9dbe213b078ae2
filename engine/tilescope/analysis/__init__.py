"""Questions about an inferred graph: its free sizes, its iterations, its structure, and where its shapes disagree."""
