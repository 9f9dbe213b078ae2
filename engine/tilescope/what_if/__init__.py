"""What an edit of a graph does to its shapes and findings."""
