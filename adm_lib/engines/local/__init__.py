"""Local search over policy graphs and controllers: the engine of `solve`."""
