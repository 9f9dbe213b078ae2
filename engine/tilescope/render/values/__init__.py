"""Numbers as pictures and text: heat maps, traces and the effects of findings."""
