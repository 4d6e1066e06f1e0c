"""Markdown as models write it, turned into a flat list of blocks. Nothing here imports Qt.

`reader` follows a growing text. `scanner` finds lists, quotes and fences a line at a time, by
CommonMark's rules, which models follow and the `markdown` package does not. `inline` has that
package parse what is inside them. `typeset` colours code and draws formulas, in its own process.
`spots` names places in the blocks, and `export` turns a stretch of them into text or HTML.
"""
