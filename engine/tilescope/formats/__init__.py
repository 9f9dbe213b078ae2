"""Reading and writing files: PyPTO's dumps, our own graphs, and the folders and archives that hold them."""
