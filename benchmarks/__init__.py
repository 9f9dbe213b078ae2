"""`make bench`: Tilescope and its peers, side by side."""
