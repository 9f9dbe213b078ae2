"""What one browser has opened and chosen, and its address."""
