"""Built-in protocols, as YAML."""
