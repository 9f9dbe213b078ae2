"""PyPTO's JSON dumps."""
