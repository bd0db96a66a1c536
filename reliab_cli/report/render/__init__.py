"""Tables as LaTeX, Markdown and HTML."""
