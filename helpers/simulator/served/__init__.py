"""The simulator over HTTP, for `tool-calling-course serve`. docs/serve.md describes it.

`app` talks to the web server. It asks `guard` whether a request may come in, and `routes` for the
response. `scripts` holds what tests have set.
"""
