"""The built-in rules. They are plugins like any other and import only `parlint.api`."""
