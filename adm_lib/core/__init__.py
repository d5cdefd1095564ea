"""Models, policies and results, with their evaluation, limits and tolerances."""
