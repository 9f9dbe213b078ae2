"""Changes of the kernel's source that remove a finding. Each is tried on the graphs before it is offered."""
