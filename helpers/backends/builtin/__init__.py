"""The builtin backend: a small real model, on the learner's own computer.

`files` knows where the model is. `engine` is the program that serves it, and `server` finds that
program or starts it. `relay` carries a client's requests there, with the `defaults` filled in.
"""
