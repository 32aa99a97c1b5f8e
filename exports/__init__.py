"""Writers that turn a format-neutral document into HTML, Markdown, LaTeX, CSV and xlsx.

Every string in a document is plain text. Each writer escapes it for its own format.
"""
