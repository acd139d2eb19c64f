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

Those files lean on the ones in details/, which you can take on trust. docs/python-notes.md
explains the Python here that lessons 00 to 04 have not shown you, such as classes.

You will see `_("Some text")` everywhere. It gives the text in the learner's language, and fills in
any {names} as an f-string would. A name that starts with `_` is for its own file or class alone.
"""
