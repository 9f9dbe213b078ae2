"""Why a shape is what it is: the chain of rules, and inference one step at a time."""
