"""Shape arithmetic that several operators share, as plain functions on symbolic shapes. Nothing here is registered.

A function refuses only what is surely wrong: `n` against 4 passes, since `n` may be 4. `conditions` records that.
"""
