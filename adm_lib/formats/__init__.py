"""Model files, policy files and Gambit's game files."""

from .files import FileFormatError
from .nfg import write_nfg
from .policy_files import load_policy, save_policy
from .reader import read_model
from .writer import write_model

__all__ = [
    "FileFormatError",
    "load_policy",
    "read_model",
    "save_policy",
    "write_model",
    "write_nfg",
]
