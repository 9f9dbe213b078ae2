"""The health report: what a graph computes, moves and holds, and how much of that is padding."""
