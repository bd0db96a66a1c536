"""RELIAB and its variants."""
