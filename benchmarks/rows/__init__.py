"""The rows of the table. Each is a function of the inputs and a sampler, and yields comparisons."""
