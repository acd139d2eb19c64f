"""Tool calling itself: with helpers/loop.py, the sturdy form of lessons 03 and 04.

Read these in order.

    messages    the dicts that go to a model and come back
    errors      the four exceptions
    tool        one function, described for a model
    toolbox     from a call to its result
    events      what the loop reports as it goes
    pieces      what one chunk of a stream holds
    assembler   from pieces to a message
    asking      one request and its reply
    history     calls that have no result yet
    batch       the calls of one reply
    ../loop     the loop that joins them

Those files lean on the ones in details/, which you can take on trust.

They use more Python than lessons 00 to 04 do, and docs/python-notes.md explains it with examples.
Read its entries on dataclasses, and on tasks and stopping, before you begin.

`_` is not a throwaway name here, but a function. `_("No tool named {name}", name="x")` gives that
text in the learner's language, and fills in the braces. A name that only starts with `_`, such as
`_prepare`, is for use in its own file or class.
"""
