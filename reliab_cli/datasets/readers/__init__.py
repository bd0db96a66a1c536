"""A module a file format; `formats` lists them."""
