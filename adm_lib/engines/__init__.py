"""The compiled searches behind the team solvers."""
