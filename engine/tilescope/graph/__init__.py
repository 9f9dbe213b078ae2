"""The graph model: functions, operations and tensors, and the scopes in which they run. No I/O."""
