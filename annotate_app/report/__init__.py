"""From evidence to findings, and from findings to a document.

`findings` computes every number, once. `document` only words and draws them.
"""
