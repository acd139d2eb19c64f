"""The odd cases, kept out of the way. Open one when you want to know how that case is met.

arguments     checking a call's arguments, and refusing what pydantic would guess at
broken_calls  keeping a model's broken call from spoiling every later request
docstrings    a tool's description, and the notes under `Args:`
dots          reading dicts and the SDKs' objects in one way
langchain     LangChain's tools
mistakes      plain errors for a programmer's slips in calling the loop
quirks        which call a streamed piece belongs to, when servers label pieces badly
results       a tool's result as text of a bounded size
schemas       a schema as providers want it, with no secret in it
signatures    a function's parameters, seen through `partial` and decorators
waiting       running async code from a plain function
"""
