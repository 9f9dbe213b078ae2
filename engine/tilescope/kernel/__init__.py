"""A whole kernel as the checks and the replay both read it: its graphs, their loops, and what each operation moves."""
