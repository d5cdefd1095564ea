"""Compile the team solvers in advance: ``python -m adm_lib.teams``."""

from .exact import compile_all

if __name__ == "__main__":
    compile_all()
