"""One module for each code. Each holds a `CHECK`, and is found by its code's name."""
