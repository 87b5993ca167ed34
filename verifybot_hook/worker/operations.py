"""What a worker can be asked to do: name -> "module:function", imported on first use."""

OPERATIONS: dict[str, str] = {}
