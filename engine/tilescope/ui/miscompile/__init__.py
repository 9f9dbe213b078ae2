"""The Run page's parts for a miscompile: the result after each pass, and the pass that broke it."""
