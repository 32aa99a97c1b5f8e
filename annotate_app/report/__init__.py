"""From evidence to findings, and from findings to a document.

`findings` computes every number, once, and stores it in the typed `models`. `document` only words
and draws them. `schema` derives the JSON Schema of report.json from the models.
"""
