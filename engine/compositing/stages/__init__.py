"""The stages of the chain, one module for each."""
