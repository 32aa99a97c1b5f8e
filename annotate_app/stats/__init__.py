"""Pure functions of arrays. Each module names the method that it implements."""
