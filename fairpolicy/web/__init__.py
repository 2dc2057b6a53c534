"""A board's pages. They show files and take signatures; `governance` decides all else.

`server` runs the `app`. A request passes the `guards`, and then reaches a route of `access`,
`pages` or `deciding`.
"""
