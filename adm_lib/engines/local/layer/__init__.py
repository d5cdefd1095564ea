"""The compiled work on one layer of a policy graph. An edit in this folder recompiles it."""
